import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { ArrowLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useDeferredValue, useState } from "react";
import { api, ok, withId } from "@/api/client";
import { projectQuery, projectsQuery } from "@/api/projects";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { baseName } from "@/lib/paths";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Exact } from "@/ui/Exact";
import { Loaded, More } from "@/ui/Feedback";
import { Checkbox, controlClass } from "@/ui/Field";
import { itemClass } from "@/ui/Menu";
import { Segmented } from "@/ui/Segmented";
import type { StoredFile } from "@/workspace/picked";
import { chatsQuery } from "../api";
import "./texts";

type Kind = "chat" | "project";
interface Source {
  id: string;
  name: string;
}
interface Entry {
  path: string;
  size: number;
}
interface AttachDialogProps {
  /** The chat that is being written in. */
  except: string;
  onPicked: (picked: { path: string; file: StoredFile }[]) => void;
  onClose: () => void;
}

export default function AttachDialog({ except, onPicked, onClose }: AttachDialogProps) {
  const [kind, setKind] = useState<Kind>("chat");
  const [source, setSource] = useState<Source>();
  const [chosen, setChosen] = useState<Entry[]>([]);
  const open = (next?: Source) => {
    setSource(next);
    setChosen([]);
  };
  const stored = ({ path: from, size }: Entry): StoredFile => ({
    size,
    copyTo: (chat, to, batch) =>
      ok(
        api.POST("/chats/{id}/workspace/copy", {
          ...withId(chat),
          body: { [kind]: source?.id, from, to, batch },
        }),
      ),
  });
  const attach = () => {
    onPicked(chosen.map((entry) => ({ path: baseName(entry.path), file: stored(entry) })));
    onClose();
  };
  const list = (entries: Entry[]) => <Files entries={entries} chosen={chosen} onChange={setChosen} />;
  return (
    <Dialog width="md" title={t("elsewhere.title")} description={t("elsewhere.text")} onClose={onClose}>
      {source ? (
        <div className="flex flex-col gap-3">
          <Button
            size="sm"
            variant="ghost"
            icon={ArrowLeft}
            className="-ml-2 max-w-full self-start"
            onClick={() => open()}
          >
            <span className="truncate">{source.name}</span>
          </Button>
          <div className="flex h-64 flex-col overflow-y-auto px-1">
            {kind === "chat" ? <ChatFiles id={source.id} list={list} /> : <ProjectFiles id={source.id} list={list} />}
          </div>
          <DialogActions>
            <Button variant="primary" disabled={chosen.length === 0} onClick={attach}>
              {t("elsewhere.attach")}
            </Button>
          </DialogActions>
        </div>
      ) : (
        <div className="flex h-88 flex-col gap-3">
          <Segmented
            label={t("elsewhere.source")}
            value={kind}
            options={{ chat: t("elsewhere.chats"), project: t("elsewhere.projects") }}
            onChange={setKind}
          />
          {kind === "chat" ? <Chats except={except} onOpen={open} /> : <Projects onOpen={open} />}
        </div>
      )}
    </Dialog>
  );
}

function Chats({ except, onOpen }: { except: string; onOpen: (source: Source) => void }) {
  const [typed, setTyped] = useState("");
  const query = useInfiniteQuery(chatsQuery({ q: useDeferredValue(typed) || undefined }));
  const sources = (query.data?.pages ?? [])
    .flatMap((page) => page.items)
    .flatMap(({ id, title }) => (id === except ? [] : { id, name: title || t("shell.newChat") }));
  return (
    <>
      <input
        type="search"
        aria-label={t("elsewhere.find")}
        placeholder={t("elsewhere.find")}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
        className={`${controlClass} h-9 shrink-0`}
      />
      <Loaded query={query}>
        {() => (
          <Sources sources={sources} onOpen={onOpen}>
            <More query={query} />
          </Sources>
        )}
      </Loaded>
    </>
  );
}

function Projects({ onOpen }: { onOpen: (source: Source) => void }) {
  return (
    <Loaded query={useQuery(projectsQuery)}>{(projects) => <Sources sources={projects} onOpen={onOpen} />}</Loaded>
  );
}

function Sources({
  sources,
  onOpen,
  children,
}: {
  sources: Source[];
  onOpen: (source: Source) => void;
  children?: ReactNode;
}) {
  return (
    <div className="flex min-h-0 flex-col overflow-y-auto *:shrink-0">
      {sources.map((source) => (
        <button
          key={source.id}
          type="button"
          className={`${itemClass} text-left hover:bg-hover focus-visible:bg-active`}
          onClick={() => onOpen(source)}
        >
          <span className="flex-1 truncate">{source.name}</span>
          <ChevronRight className="text-faint" />
        </button>
      ))}
      {sources.length === 0 && <p className="px-2.5 py-1 text-faint">{t("elsewhere.nothing")}</p>}
      {children}
    </div>
  );
}

interface Listing {
  id: string;
  list: (entries: Entry[]) => ReactNode;
}

function ChatFiles({ id, list }: Listing) {
  const query = useInfiniteQuery({
    queryKey: ["files", id, "all"],
    queryFn: ({ pageParam: after }) =>
      ok(api.GET("/chats/{id}/files", { params: { path: { id }, query: { recursive: true, after } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    gcTime: 0,
  });
  const isOffered = ({ path, folder, link }: { path: string; folder: boolean; link?: string | null }) =>
    !folder && !link && !path.split("/").includes(".git");
  return (
    <>
      <Loaded query={query}>{({ pages }) => list(pages.flatMap((page) => page.items).filter(isOffered))}</Loaded>
      <More query={query} />
    </>
  );
}

function ProjectFiles({ id, list }: Listing) {
  return (
    <Loaded query={useQuery(projectQuery(id))}>
      {({ documents }) => list(documents.map(({ name, size }) => ({ path: name, size })))}
    </Loaded>
  );
}

function Files({
  entries,
  chosen,
  onChange,
}: {
  entries: Entry[];
  chosen: Entry[];
  onChange: (chosen: Entry[]) => void;
}) {
  if (entries.length === 0) return <p className="text-faint">{t("elsewhere.noFiles")}</p>;
  return entries.map((entry) => (
    <Checkbox
      key={entry.path}
      className="shrink-0 pointer-coarse:min-h-10"
      checked={chosen.some(({ path }) => path === entry.path)}
      onChange={({ target }) =>
        onChange(target.checked ? [...chosen, entry] : chosen.filter(({ path }) => path !== entry.path))
      }
      label={
        <>
          <span className="flex-1 truncate">
            <Exact>{entry.path}</Exact>
          </span>
          <span className="text-faint text-sm">{formatBytes(entry.size)}</span>
        </>
      }
    />
  ));
}
