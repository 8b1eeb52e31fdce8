import { useMutation } from "@tanstack/react-query";
import { FileDiff, Redo2, Undo2 } from "lucide-react";
import { lazy, useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { ask } from "@/ui/ask";
import { Boundary } from "@/ui/Boundary";
import { Button } from "@/ui/Button";
import { restore } from "@/workspace/api";
import { FileCard } from "@/workspace/FileCard";
import { useChat, useChatId } from "../live";

const DiffDialog = lazy(() => import("@/workspace/DiffDialog"));

const MAX_CARDS = 4;

/** What a turn did to the workspace: the files that it made, the diff, and Undo. */
export function TurnChanges({ changes }: { changes: Api["Changes"] }) {
  const chat = useChatId();
  const checkpoint = useChat((state) => state.checkpoint);
  const [reviewing, setReviewing] = useState(false);
  const [undoing, setUndoing] = useState<Api["Changes"]>();
  const [redoneAt, setRedoneAt] = useState<number>();
  const undone = undoing !== undefined && checkpoint <= undoing.after;

  const undo = useMutation({ mutationFn: () => restore(chat, changes.before), onSuccess: setUndoing });
  const redo = useMutation({
    mutationFn: (step: number) => restore(chat, step),
    onSuccess: ({ after }) => {
      setUndoing(undefined);
      setRedoneAt(after);
    },
  });
  const confirmUndo = () => {
    if (checkpoint === changes.after || checkpoint === redoneAt) return undo.mutate();
    ask({ title: t("turn.undoTitle"), text: t("turn.undoLater"), confirm: t("ui.undo"), run: () => undo.mutate() });
  };

  const made = undone ? [] : changes.files.filter((file) => file.kind === "added").slice(0, MAX_CARDS);
  return (
    <div className="flex flex-col gap-2">
      {made.length > 0 && (
        <div className="grid gap-2 sm:grid-cols-2">
          {made.map((file) => (
            <FileCard key={file.path} chat={chat} path={file.path} size={file.size} />
          ))}
        </div>
      )}
      <div className="flex items-center gap-1 rounded-xl border py-1.5 pr-1.5 pl-3.5">
        <FileDiff className="mr-1.5 text-faint" />
        <span className="flex-1 text-soft">
          {t(undone ? "turn.filesUndone" : "turn.filesChanged", { count: changes.total })}
        </span>
        <Button size="sm" variant="ghost" onClick={() => setReviewing(true)}>
          {t("turn.review")}
        </Button>
        {undone ? (
          <Button
            size="sm"
            variant="ghost"
            icon={Redo2}
            busy={redo.isPending}
            onClick={() => redo.mutate(undoing.before)}
          >
            {t("turn.redo")}
          </Button>
        ) : (
          <Button size="sm" variant="ghost" icon={Undo2} busy={undo.isPending} onClick={confirmUndo}>
            {t("ui.undo")}
          </Button>
        )}
      </div>
      {reviewing && (
        <Boundary fallback={false}>
          <DiffDialog chat={chat} changes={changes} onClose={() => setReviewing(false)} />
        </Boundary>
      )}
    </div>
  );
}
