import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { Archive, FolderOpen, MessageSquareDashed, MessageSquareOff, MoreHorizontal } from "lucide-react";
import { lazy, Suspense, useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { useStore } from "zustand";
import { hasStatus } from "@/api/client";
import { explainWait } from "@/api/waiting";
import { t } from "@/i18n";
import { useShortcut } from "@/lib/keys";
import { useVeryWide } from "@/lib/preferences";
import { Boundary } from "@/ui/Boundary";
import { Button, buttonClass, IconButton } from "@/ui/Button";
import { Overlay } from "@/ui/Dialog";
import { Callout, Empty, Failure, Loading } from "@/ui/Feedback";
import { Menu } from "@/ui/Menu";
import { TopBar } from "@/ui/TopBar";
import { DropHint } from "@/workspace/DropHint";
import { closePane, openPane, usePane } from "@/workspace/pane";
import { useDropZone } from "@/workspace/picked";
import { Ports } from "@/workspace/preview/Ports";
import { type ChatPatch, editChat, refreshChats, send, stop } from "./api";
import { useAttention } from "./attention";
import { BranchFiles } from "./Branches";
import { askDelete, ChatMenuItems } from "./ChatMenu";
import { ProjectChoices, ProjectLink } from "./ChatProject";
import { Composer } from "./composer/Composer";
import { ContextMeter } from "./composer/ContextMeter";
import { attach, setTemporary } from "./composer/drafts";
import { Grants } from "./composer/Reach";
import { isRunning } from "./fold";
import { LiveChat, LiveChatContext, useChat, useChatId, useLiveChat } from "./live";
import { Messages } from "./Messages";
import { Queue } from "./Queue";
import { useFollow } from "./useFollow";

const ApprovalCard = lazy(() => import("./ApprovalCard"));
const ComputerButton = lazy(() => import("@/workspace/computer/ComputerButton"));
const Pane = lazy(() => import("@/workspace/Pane"));

export function ChatPage({ id }: { id: string }) {
  const [live] = useState(() => new LiveChat(id));
  useEffect(() => live.follow(), [live]);
  const loaded = useStore(live.store, (state) => state.chat !== undefined);
  const error = useStore(live.store, (state) => state.error);

  const gone = hasStatus(error, 400, 404);
  if (loaded && !gone) {
    return (
      <LiveChatContext value={live}>
        <div className="flex min-h-0 flex-1">
          <Conversation offline={error !== undefined} />
          <Workspace />
        </div>
      </LiveChatContext>
    );
  }
  return (
    <>
      <TopBar />
      {gone && (
        <Empty icon={MessageSquareOff} title={t("chat.gone")} text={t("chat.goneText")}>
          <Link href="/" className={buttonClass()}>
            {t("shell.newChat")}
          </Link>
        </Empty>
      )}
      {!gone && (error ? <Failure error={error} retry={live.fetch} className="m-4" /> : <Loading />)}
    </>
  );
}

function Conversation({ offline }: { offline: boolean }) {
  const { id, fetch } = useLiveChat();
  const options = useChat((chat) => chat.options);
  const temporary = useChat((chat) => chat.temporary);
  const archived = useChat((chat) => chat.archived);
  const running = useChat(isRunning);
  const asking = useChat((chat) => chat.approvals.length > 0);
  const reading = useChat(({ messages }) =>
    messages.at(-1)?.parts.some((it) => it.type === "tool" && it.tool === "workspace_read" && it.started && !it.result),
  );
  useEffect(() => (reading ? explainWait() : undefined), [reading]);
  const follow = useFollow();
  const drop = useDropZone((picked) => attach(id, picked));
  const edit = useMutation({ mutationFn: (patch: ChatPatch) => editChat(id, patch).then(fetch) });
  // A message waits for the options that were chosen for it, and is not sent if they could not be saved.
  const saving = useRef(new Set<Promise<unknown>>());
  const stopping = useMutation({ mutationFn: () => stop(id) });
  useEffect(() => void (temporary && setTemporary(id, true)), [temporary, id]);

  return (
    <div className="relative flex min-w-0 flex-1 flex-col" {...drop.handlers}>
      <Header />
      <Messages follow={follow} />
      <div className="mx-auto flex w-full max-w-column flex-col gap-2 px-3 pb-[max(0.75rem,env(safe-area-inset-bottom))] sm:px-4 sm:pb-4">
        {offline && <Callout tone="warn">{t("chat.reconnecting")}</Callout>}
        {archived && (
          <Callout
            icon={Archive}
            action={
              <Button size="sm" onClick={() => edit.mutate({ archived: false })}>
                {t("chat.unarchive")}
              </Button>
            }
          >
            {t("chat.isArchived")}
          </Callout>
        )}
        <Ports chat={id} />
        <BranchFiles />
        {asking && (
          <Boundary>
            <ApprovalCard />
          </Boundary>
        )}
        <Queue />
        <Composer
          draft={id}
          options={edit.isPending ? { ...options, ...edit.variables } : options}
          onOptions={(patch) => {
            const saved: Promise<unknown> = edit.mutateAsync(patch).finally(() => saving.current.delete(saved));
            saving.current.add(saved);
            return saved.then(
              () => true,
              () => false,
            );
          }}
          onSend={(message) =>
            Promise.all(saving.current)
              .then(() => send(id, message))
              .then(follow.follow)
          }
          onStop={running ? () => stopping.mutate() : undefined}
          grants={<Grants />}
          meter={<ContextMeter />}
        />
      </div>
      <p role="status" className="sr-only">
        {t(running ? "chat.replying" : "chat.replied")}
      </p>
      {drop.over && <DropHint>{t("composer.dropHere")}</DropHint>}
    </div>
  );
}

function Header() {
  const id = useChatId();
  const title = useChat((chat) => chat.title);
  const pinned = useChat((chat) => chat.pinned);
  const project = useChat((chat) => chat.options.project);
  const archived = useChat((chat) => chat.archived);
  const temporary = useChat((chat) => chat.temporary);
  const running = useChat(isRunning);
  const needsYou = useChat((chat) => chat.approvals.length > 0);
  const calls = useChat(({ messages }) =>
    messages.reduce((sum, { parts }) => sum + parts.filter((part) => part.type === "tool" && part.result).length, 0),
  );
  const paneOpen = usePane((pane) => pane.chat === id);
  const toggle = () => (paneOpen ? closePane() : openPane(id));
  useShortcut("shift+e", toggle);
  useEffect(() => {
    useAttention.setState({ open: { id, running, needs_you: needsYou } });
    return () => useAttention.setState({ open: undefined });
  }, [id, running, needsYou]);
  // The sidebar shows these too.
  useEffect(() => void refreshChats(), [title, pinned, archived, running, needsYou]);

  return (
    // A tab's title goes into the browser's history.
    <TopBar
      title={temporary ? t("chat.temporary") : title || t("shell.newChat")}
      icon={temporary ? MessageSquareDashed : undefined}
    >
      <ProjectLink compact id={project} />
      {temporary && (
        <Button size="sm" onClick={() => askDelete({ id, title })}>
          {t("chat.eraseNow")}
        </Button>
      )}
      {(calls > 0 || paneOpen) && (
        <Suspense>
          <ComputerButton chat={id} calls={calls} />
        </Suspense>
      )}
      <Button
        variant="ghost"
        icon={FolderOpen}
        aria-pressed={paneOpen}
        onClick={toggle}
        className="pointer-fine:h-8! px-2.5! text-sm"
      >
        <span className="max-sm:sr-only">{t("workspace.title")}</span>
      </Button>
      <Menu trigger={<IconButton icon={MoreHorizontal} label={t("chat.actions")} />}>
        <ChatMenuItems chat={{ id, title, pinned, archived, temporary }} />
        <ProjectChoices />
      </Menu>
    </TopBar>
  );
}

function Workspace() {
  const id = useChatId();
  const { chat, path, view } = usePane();
  const latest = useChat(({ checkpoint }) => checkpoint);
  const beside = useVeryWide();
  if (chat !== id) return null;
  const pane = (
    <Boundary>
      <Pane chat={id} latest={latest} />
    </Boundary>
  );
  return beside ? (
    <aside
      aria-label={t("workspace.title")}
      className={clsx("flex shrink-0 flex-col border-l", path || view ? "w-1/2" : "w-88")}
    >
      {pane}
    </aside>
  ) : (
    <Overlay
      label={t("workspace.title")}
      onClose={closePane}
      className="inset-y-0 right-0 flex w-full max-w-2xl flex-col bg-page shadow-float"
    >
      {pane}
    </Overlay>
  );
}
