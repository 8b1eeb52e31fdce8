import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowUp, Square } from "lucide-react";
import { lazy, type ReactNode, Suspense, useLayoutEffect, useRef, useState } from "react";
import type { Api } from "@/api/client";
import { modelsQuery, useSession } from "@/api/session";
import { t } from "@/i18n";
import { focusComposer } from "@/lib/focus";
import { isComposing, sends } from "@/lib/keys";
import { Boundary } from "@/ui/Boundary";
import { IconButton } from "@/ui/Button";
import { Failure } from "@/ui/Feedback";
import { fromFiles } from "@/workspace/picked";
import { AttachMenu } from "./AttachMenu";
import { Attachments } from "./Attachments";
import { addText, attach, choosesPrompt, clearSent, isNew, setText, startWith, useDraft } from "./drafts";
import { Instructions } from "./Instructions";
import { EffortPicker, ModelPicker } from "./ModelPicker";
import { Reach } from "./Reach";

const PromptMenu = lazy(() => import("../prompts/PromptMenu"));

const Dictation = lazy(() => import("../voice/Dictation"));

export interface OptionsProps {
  options: Api["ChatOptions"];
  /** Resolves to whether the change was saved; a failure has been reported by then. */
  onOptions: (patch: Partial<Api["ChatOptions"]>) => Promise<boolean>;
}

interface ComposerProps<Sent> extends OptionsProps {
  draft: string;
  onSend: (message: Api["Outgoing"]) => Promise<Sent>;
  /** Called once what was sent has left the draft. */
  onSent?: (sent: Sent) => void;
  /** Given while a reply is being written. */
  onStop?: () => void;
  grants?: ReactNode;
  meter?: ReactNode;
}

export function Composer<Sent>(props: ComposerProps<Sent>) {
  const { draft: key, options, onOptions, onSend, onSent, onStop, grants, meter } = props;
  const draft = useDraft(key);
  const field = useRef<HTMLTextAreaElement>(null);
  const models = useQuery(modelsQuery).data;
  const model = models?.find(({ id }) => id === options.model);
  const { transcribes } = useSession();
  const choice = { options, onOptions };

  const sending = useMutation({
    mutationFn: ({ text, attachments, requestId }: typeof draft) =>
      onSend({ text, attachments: attachments.map(({ path }) => path), request_id: requestId }),
    onSuccess: (result, sent) => {
      clearSent(key, sent);
      onSent?.(result);
    },
    meta: { inline: true },
  });
  const filled = draft.text.trim() !== "" || draft.attachments.length > 0;
  const uploading = !isNew(key) && draft.attachments.some(({ file }) => file);
  // Words that came after the message was sent could land in another chat's draft.
  const [dictating, setDictating] = useState(false);
  const ready = filled && !uploading && !dictating && !sending.isPending;
  const submit = () => ready && sending.mutate(draft);

  useLayoutEffect(focusComposer, []);
  useLayoutEffect(() => {
    if (!field.current || CSS.supports("field-sizing", "content")) return;
    field.current.style.height = "auto";
    field.current.style.height = `${field.current.scrollHeight}px`;
  });

  return (
    <div className="flex flex-col gap-2">
      <Failure error={sending.error} />
      <div className="relative rounded-2xl border border-line-strong bg-raised shadow-card transition-colors has-[textarea:focus]:border-accent/60">
        <Suspense>
          {choosesPrompt(draft.text) && (
            <PromptMenu
              typed={draft.text.slice(1)}
              project={options.project}
              field={field}
              onText={(text) => startWith(key, text)}
            />
          )}
        </Suspense>
        <Attachments draft={key} attachments={draft.attachments} />
        <textarea
          ref={field}
          id="composer"
          rows={1}
          aria-label={t("composer.message")}
          placeholder={t(onStop ? "composer.placeholderQueue" : "composer.placeholder")}
          value={draft.text}
          onChange={(event) => setText(key, event.target.value)}
          onKeyDown={(event) => {
            if (event.key === "Escape" && !isComposing(event)) onStop?.();
            // With nothing to send, Ctrl+Enter belongs to the approval card.
            if (!sends(event) || (!filled && (event.ctrlKey || event.metaKey))) return;
            event.preventDefault();
            submit();
          }}
          onPaste={(event) => {
            // Office programs add a picture of what was copied; the text is what was meant.
            const { files, types } = event.clipboardData;
            if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
            event.preventDefault();
            attach(key, fromFiles(files));
          }}
          className="field-sizing-content block max-h-[36dvh] min-h-12 w-full resize-none px-4 pt-3.5 pb-1.5 pointer-coarse:text-[1rem] text-read outline-none"
        />
        <div className="relative flex items-center p-2 pt-1 sm:gap-0.5">
          <AttachMenu draft={key} />
          <Reach {...choice} model={model} temporary={draft.temporary}>
            {grants}
          </Reach>
          <Instructions {...choice} model={model} />
          <div className="flex-1" />
          {meter}
          <ModelPicker {...choice} models={models} />
          {!!model?.efforts.length && <EffortPicker {...choice} levels={model.efforts} />}
          <Boundary fallback={<span hidden />}>
            {transcribes && <Dictation key={key} onText={(text) => addText(key, text)} onBusy={setDictating} />}
          </Boundary>
          {onStop && (
            <IconButton
              icon={Square}
              variant="plain"
              label={t("composer.stop")}
              onClick={onStop}
              className="ml-1 *:size-3! *:fill-current"
            />
          )}
          {(filled || !onStop) && (
            <IconButton
              icon={ArrowUp}
              variant="primary"
              label={t(onStop ? "composer.queue" : "composer.send")}
              disabled={!ready}
              onClick={() => {
                submit();
                focusComposer();
              }}
              className="ml-1"
            />
          )}
        </div>
      </div>
    </div>
  );
}
