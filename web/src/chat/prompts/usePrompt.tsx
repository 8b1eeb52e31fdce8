import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { sends } from "@/lib/keys";
import { TextArea } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { blanksIn, fill } from "./blanks";
import "./texts";

/** `choose` hands a prompt's text on, once `dialog` has asked for its blanks. */
export function usePrompt(onText: (text: string) => void) {
  const [filling, setFilling] = useState<Api["Prompt"]>();
  const choose = (prompt: Api["Prompt"]) =>
    blanksIn(prompt.text).length > 0 ? setFilling(prompt) : onText(prompt.text);
  const dialog = filling && (
    <FormDialog
      width="md"
      title={filling.name}
      confirm={t("prompts.insert")}
      onClose={() => setFilling(undefined)}
      submit={async (field) => onText(fill(filling.text, field))}
    >
      {blanksIn(filling.text).map((blank) => (
        <TextArea
          key={blank}
          name={blank}
          label={blank}
          rows={2}
          onKeyDown={(event) => {
            if (!sends(event)) return;
            event.preventDefault();
            const fields = [...(event.currentTarget.form?.querySelectorAll("textarea") ?? [])];
            const next = fields[fields.indexOf(event.currentTarget) + 1];
            if (next) next.focus();
            else event.currentTarget.form?.requestSubmit();
          }}
        />
      ))}
    </FormDialog>
  );
  return { choose, dialog };
}
