import { useMutation } from "@tanstack/react-query";
import { FileDiff, Redo2, Undo2 } from "lucide-react";
import { lazy, useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Boundary } from "@/ui/Boundary";
import { Button } from "@/ui/Button";
import { toast } from "@/ui/Toasts";
import { revert } from "@/workspace/api";
import { FileCard } from "@/workspace/FileCard";
import { useChat, useChatId } from "../live";

const DiffDialog = lazy(() => import("@/workspace/DiffDialog"));

const MAX_CARDS = 4;

interface TurnChangesProps {
  message: Api["Message"];
  changes: Api["Changes"];
  /** Keeping one of the two replies decides whose changes stay. */
  compared?: boolean;
}

/** What a turn did to the workspace: the files that it made, the diff, and Undo. */
export function TurnChanges({ message, changes, compared }: TurnChangesProps) {
  const chat = useChatId();
  const undone = useChat((state) => state.undone.includes(message.id)) && !compared;
  const [reviewing, setReviewing] = useState(false);
  const toggle = useMutation({
    mutationFn: () => revert(chat, { message: message.id, redo: undone }),
    onSuccess: ({ before, after }) => before === after && toast(t("workspace.nothingToUndo")),
  });

  const made = undone
    ? []
    : changes.files.filter((file) => file.kind === "added" && !file.path.endsWith("/")).slice(0, MAX_CARDS);
  return (
    <div className="flex flex-col gap-2">
      {made.length > 0 && (
        <div className="grid gap-2 sm:grid-cols-2">
          {made.map((file) => (
            <FileCard key={file.path} chat={chat} path={file.path} at={message.checkpoint} size={file.size} />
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
        {!compared && (
          <Button
            size="sm"
            variant="ghost"
            icon={undone ? Redo2 : Undo2}
            busy={toggle.isPending}
            onClick={() => toggle.mutate()}
          >
            {t(undone ? "turn.redo" : "ui.undo")}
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
