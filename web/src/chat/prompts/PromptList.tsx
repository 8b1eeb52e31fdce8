import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { TextArea, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import "./texts";

interface PromptListProps<P> {
  title: string;
  description: string;
  prompts: P[];
  none: string;
  /** Adds a prompt if there is none before, and deletes one if there is none after. Without it, the list is read-only. */
  change?: (before?: P, after?: Api["Prompt"]) => Promise<unknown>;
}

/** A person's saved prompts, or a project's starters. */
export function PromptList<P extends Api["Prompt"]>({ title, description, prompts, none, change }: PromptListProps<P>) {
  const [editing, setEditing] = useState<{ before?: P }>();
  const add = change && (
    <Button icon={Plus} onClick={() => setEditing({})}>
      {t("prompts.add")}
    </Button>
  );
  const askDelete = (prompt: P) =>
    ask({
      title: t("prompts.deleteTitle"),
      text: prompt.name,
      confirm: t("ui.delete"),
      danger: true,
      run: () => change?.(prompt),
    });
  return (
    <Section title={title} description={description} action={add}>
      <Rows>
        {prompts.map((prompt, index) => (
          <Row
            key={index}
            title={prompt.name}
            description={
              <span className="line-clamp-2">
                <Exact>{prompt.text}</Exact>
              </span>
            }
          >
            {change && (
              <div className="flex">
                <IconButton
                  icon={Pencil}
                  label={t("prompts.editNamed", { name: prompt.name })}
                  onClick={() => setEditing({ before: prompt })}
                />
                <IconButton
                  icon={Trash2}
                  label={t("prompts.deleteNamed", { name: prompt.name })}
                  onClick={() => askDelete(prompt)}
                />
              </div>
            )}
          </Row>
        ))}
        {prompts.length === 0 && <p className="px-4 py-3 text-faint">{none}</p>}
      </Rows>
      {editing && change && (
        <FormDialog
          width="md"
          title={t(editing.before ? "prompts.edit" : "prompts.add")}
          onClose={() => setEditing(undefined)}
          submit={(field) => change(editing.before, { name: field("name"), text: field("text") })}
        >
          <TextField
            name="name"
            required
            autoComplete="off"
            label={t("prompts.name")}
            defaultValue={editing.before?.name}
          />
          <TextArea
            name="text"
            required
            rows={7}
            label={t("prompts.prompt")}
            hint={t("prompts.blanks", { example: `{{${t("prompts.example")}}}` })}
            defaultValue={editing.before?.text}
          />
        </FormDialog>
      )}
    </Section>
  );
}
