import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { CircleStop, RefreshCw, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import type { Api } from "@/api/client";
import { fromServer, t } from "@/i18n";
import { useServerTexts } from "@/i18n/server";
import { LinkedFilesContext } from "@/markdown/Links";
import { Button, CopyButton, IconButton } from "@/ui/Button";
import { Callout } from "@/ui/Feedback";
import { Menu, MenuItem } from "@/ui/Menu";
import { revert } from "@/workspace/api";
import { WorkspaceLinks } from "@/workspace/WorkspaceImage";
import { continueReply, regenerate } from "./api";
import { Versions } from "./Branches";
import { Compare } from "./Compare";
import { isRunning, textOf } from "./fold";
import { useChat, useChatId, useLiveChat } from "./live";
import { Citations, Citing } from "./turn/Citations";
import { Parts } from "./turn/Parts";
import { Sources } from "./turn/Sources";
import { Stats } from "./turn/Stats";
import { TurnChanges } from "./turn/TurnChanges";
import { ReadAloud } from "./voice/ReadAloud";

interface ReplyProps {
  message: Api["Message"];
  last: boolean;
}

/** While it is being compared, `choice` takes the place of whatever would change the chat or its files. */
export function Reply({ message, last, choice }: ReplyProps & { choice?: ReactNode }) {
  const live = useLiveChat();
  const { id: chat, readOnly } = live;
  useServerTexts();
  const continues = useChat(({ messages }) =>
    messages.some((it) => it.id === message.parent && it.role === "assistant"),
  );
  const running = message.status === "running";
  const { changes } = message.outcome;
  const text = running ? "" : textOf(message.parts);
  return (
    <div className="flex flex-col gap-2.5">
      {readOnly ? (
        <LinkedFilesContext value={live.linkedFiles?.(message.id)}>
          <Parts message={message} />
        </LinkedFilesContext>
      ) : (
        <Citing message={message}>
          <WorkspaceLinks chat={chat} checkpoint={running ? undefined : message.checkpoint}>
            <Parts message={message} />
          </WorkspaceLinks>
          {!running && <Citations parts={message.parts} />}
        </Citing>
      )}
      {!running && <Sources parts={message.parts} />}
      {!readOnly && changes && changes.total > 0 && (
        <TurnChanges message={message} changes={changes} compared={!!choice} />
      )}
      <Ending message={message} last={last && !readOnly} />
      <div className={clsx("-mx-1.5 -mt-1 flex h-8 items-center", !last && message.siblings.length < 2 && "on-hover")}>
        {running && message.parts.at(-1)?.type === "text" && (
          <span className="ml-2 size-2 rounded-full bg-accent motion-safe:animate-pulse" />
        )}
        {!running && (
          <>
            {choice ?? <Versions message={message} />}
            {text && <CopyButton text={text} />}
            {text && <ReadAloud text={text} />}
            {!readOnly && !choice && <Regenerate message={message} />}
            {!readOnly && last && !continues && <Compare message={message} />}
            <Stats message={message} />
          </>
        )}
      </div>
    </div>
  );
}

/** Why a reply is not whole, with the one thing to do about it. */
function Ending({ message, last }: ReplyProps) {
  const { id: chat, readOnly } = useLiveChat();
  const { status, outcome, parts, id } = message;
  // Starting again would repeat what its tools have done.
  const retries = status === "failed" && !parts.some((part) => part.type === "tool");
  const act = useMutation({ mutationFn: () => (retries ? regenerate : continueReply)(chat, id) });
  if (status === "running") return null;
  if (status === "completed") {
    return (
      parts.every((part) => part.type === "text" && !part.text.trim()) && (
        <p className="text-faint">{t("chat.emptyReply")}</p>
      )
    );
  }
  const action = last && (
    <Button size="sm" busy={act.isPending} onClick={() => act.mutate()}>
      {t(retries ? "ui.retry" : "chat.continue")}
    </Button>
  );
  return (
    <Callout
      tone={status === "failed" ? "bad" : "neutral"}
      icon={status === "stopped" ? CircleStop : undefined}
      action={action}
    >
      {outcome.error
        ? fromServer(outcome.error)
        : t(readOnly && status === "stopped" ? "chat.stoppedByOwner" : `chat.ended_${status}`)}
    </Callout>
  );
}

function Regenerate({ message }: { message: Api["Message"] }) {
  const chat = useChatId();
  const disabled = useChat(isRunning);
  const undone = useChat((state) => state.undone.includes(message.id));
  const { changes } = message.outcome;
  const again = useMutation({
    mutationFn: async (reverting: boolean) => {
      if (reverting) await revert(chat, { message: message.id });
      await regenerate(chat, message.id);
    },
  });
  const look = { small: true, icon: RefreshCw, label: t("chat.regenerate"), disabled };
  if (!changes?.total || undone) return <IconButton {...look} onClick={() => again.isPending || again.mutate(false)} />;
  return (
    <Menu trigger={<IconButton {...look} />} align="start">
      <MenuItem icon={Undo2} onClick={() => again.mutate(true)}>
        {t("chat.regenerateRestoring")}
      </MenuItem>
      <MenuItem icon={RefreshCw} onClick={() => again.mutate(false)}>
        {t("chat.regenerateKeeping")}
      </MenuItem>
    </Menu>
  );
}
