import { useMutation, useQuery } from "@tanstack/react-query";
import { NotebookPen, Undo2 } from "lucide-react";
import { Link } from "wouter";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { useLiveChat } from "../live";
import { addNote, deleteNote, MEMORY_PAGE, notesQuery } from "./api";

/** A note that a model has saved or deleted. It stays outside the folded steps, so that it is seen. */
export default function NoteChange({ text, was }: { text: string; was?: Api["NoteOrigin"] | null }) {
  const added = !was;
  const { readOnly } = useLiveChat();
  const notes = useQuery({ ...notesQuery, enabled: !readOnly });
  const stored = notes.data?.find((note) => note.text === text);
  // The list from before this change would say that it has been taken back.
  const isKnown = !readOnly && notes.isFetchedAfterMount && notes.isSuccess;
  const isUndone = isKnown && added !== !!stored;
  const undo = useMutation({ mutationFn: async () => (stored ? deleteNote(stored.id) : addNote(text, was)) });
  const [done, undone] = added ? (["saved", "unsaved"] as const) : (["removed", "restored"] as const);
  return (
    <div className="flex min-h-10 items-center gap-2.5 rounded-xl border py-1.5 pr-1.5 pl-3.5">
      <NotebookPen className="text-faint" />
      <div className="wrap-anywhere flex min-w-0 flex-1 flex-col items-start">
        <Link href={MEMORY_PAGE} className="text-faint text-xs hover:underline">
          {t(`memory.${isUndone ? undone : done}`)}
        </Link>
        <p>
          <Exact>{text}</Exact>
        </p>
      </div>
      {isKnown && !isUndone && (
        <Button size="sm" variant="ghost" icon={Undo2} busy={undo.isPending} onClick={() => undo.mutate()}>
          {t("ui.undo")}
        </Button>
      )}
    </div>
  );
}
