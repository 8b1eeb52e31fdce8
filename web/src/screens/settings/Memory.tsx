import { useMutation, useQuery } from "@tanstack/react-query";
import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, patchBody, refresh } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { useSession } from "@/api/session";
import { addNote, deleteNote, editNote, notesQuery } from "@/chat/memory/api";
import { t } from "@/i18n";
import { formatDay } from "@/i18n/format";
import { Button, IconButton } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Loaded } from "@/ui/Feedback";
import { TextArea } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section, SwitchRow } from "@/ui/Settings";
import { toast, toastError } from "@/ui/Toasts";

export default function Memory() {
  const { user, capabilities } = useSession();
  const allowed = capabilities.includes("memory");
  const [editing, setEditing] = useState<Api["Note"] | "new">();
  const use = useMutation({
    mutationFn: (on: boolean) => ok(api.PATCH("/me/preferences", { body: patchBody({ memory_off: !on }) })),
    onSuccess: () => refresh("session"),
  });
  const remove = useMutation({
    mutationFn: ({ id }: Api["Note"]) => deleteNote(id),
    onSuccess: (_, { text, by_model, created_at }) =>
      toast(t("memory.deleted"), {
        label: t("ui.undo"),
        run: () => addNote(text, { by_model, created_at }).catch(toastError),
      }),
  });
  const add = (
    <Button icon={Plus} onClick={() => setEditing("new")}>
      {t("memory.add")}
    </Button>
  );
  return (
    <>
      <Rows>
        <SwitchRow
          title={t("memory.use")}
          description={t(allowed ? "memory.useText" : "composer.siteOff")}
          disabled={!allowed}
          checked={allowed && !user.preferences.memory_off}
          onChange={(on) => use.mutate(on)}
        />
      </Rows>
      <Section title={t("memory.notes")} description={t("memory.text")} action={add}>
        <Loaded query={useQuery(notesQuery)}>
          {(notes) => (
            <Rows>
              {notes.map((note) => (
                <Row
                  key={note.id}
                  title={
                    <span className="font-normal">
                      <Exact>{note.text}</Exact>
                    </span>
                  }
                  description={`${t(note.by_model ? "memory.byModel" : "memory.byYou")} · ${formatDay(note.created_at)}`}
                >
                  <div className="flex">
                    <IconButton icon={Pencil} label={t("ui.edit")} onClick={() => setEditing(note)} />
                    <IconButton icon={Trash2} label={t("ui.delete")} onClick={() => remove.mutate(note)} />
                  </div>
                </Row>
              ))}
              {notes.length === 0 && <p className="px-4 py-3 text-faint">{t("memory.none")}</p>}
            </Rows>
          )}
        </Loaded>
      </Section>
      {editing && <NoteDialog note={editing === "new" ? undefined : editing} onClose={() => setEditing(undefined)} />}
    </>
  );
}

function NoteDialog({ note, onClose }: { note?: Api["Note"]; onClose: () => void }) {
  const save = async (text: string) => {
    if (!note) return addNote(text);
    const current = (await latest(notesQuery)).find(({ id }) => id === note.id) ?? note;
    return editNote(note.id, rebase(note.text, text, current.text));
  };
  return (
    <FormDialog
      title={t(note ? "memory.edit" : "memory.add")}
      onClose={onClose}
      submit={(field) => save(field("text"))}
    >
      <TextArea
        name="text"
        required
        label={t("memory.note")}
        placeholder={t("memory.example")}
        defaultValue={note?.text}
      />
    </FormDialog>
  );
}
