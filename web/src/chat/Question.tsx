import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { Pencil } from "lucide-react";
import { lazy, useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { isComposing, sends } from "@/lib/keys";
import { randomId } from "@/lib/random";
import { ask } from "@/ui/ask";
import { Boundary } from "@/ui/Boundary";
import { Button, CopyButton, IconButton } from "@/ui/Button";
import { Checkbox, Form } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { FileCard } from "@/workspace/FileCard";
import { openPane } from "@/workspace/pane";
import { ErrorList } from "@/workspace/preview/ErrorList";
import { askRestore } from "@/workspace/restore";
import { send } from "./api";
import { useFilesChangedSince, Versions } from "./Branches";
import { attachmentsOf, isRunning, pageErrorsOf, textOf } from "./fold";
import { useChat, useChatId, useLiveChat } from "./live";

const Transcript = lazy(() => import("./voice/Transcript"));

/** Longer messages are folded. */
const MAX_SHOWN_CHARACTERS = 1500;

/** A message of the person's. It is shown as typed, never as Markdown. */
export function Question({ message }: { message: Api["Message"] }) {
  const live = useLiveChat();
  const { id: chat, readOnly } = live;
  const [editing, setEditing] = useState(false);
  const [cancelled, setCancelled] = useState(false);
  const [whole, setWhole] = useState(false);
  const text = textOf(message.parts);
  const attachments = attachmentsOf(message.parts);
  const author = message.parts.find((part) => part.type === "shared")?.by;
  const cut = !whole && text.length > MAX_SHOWN_CHARACTERS;
  return (
    <div className="flex flex-col items-end gap-1.5">
      {author && <p className="-mb-1 px-2 text-faint text-xs">{author}</p>}
      {attachments.length > 0 && (
        <div className="flex max-w-full flex-wrap items-end justify-end gap-2">
          {attachments.map(({ path, size, image }) =>
            image ? (
              <button
                key={path}
                type="button"
                disabled={readOnly}
                onClick={() => openPane(chat, path, message.checkpoint)}
                className="rounded-xl"
              >
                <img src={live.imageUrl(image)} alt={path} className="h-36 max-w-64 rounded-xl border object-cover" />
              </button>
            ) : (
              <div key={path} className="w-64 max-w-full">
                {readOnly ? (
                  <p className="card truncate px-3 py-2">{path}</p>
                ) : (
                  <FileCard chat={chat} path={path} at={message.checkpoint} size={size} />
                )}
              </div>
            ),
          )}
        </div>
      )}
      <Boundary fallback={false}>
        {message.parts.map((part) => part.type === "transcript" && <Transcript key={part.path} {...part} />)}
      </Boundary>
      {pageErrorsOf(message.parts).map(({ page, errors }) => (
        <div key={page} className="max-w-[88%] text-sm">
          <Fold
            summary={<span className="truncate">{t("preview.errorsIn", { page })}</span>}
            className="ml-auto text-faint hover:text-ink"
          >
            <div className="card flex max-h-64 flex-col">
              <ErrorList errors={errors} />
            </div>
          </Fold>
        </div>
      ))}
      {editing ? (
        <Edit
          message={message}
          onSent={() => setEditing(false)}
          onCancel={() => {
            setEditing(false);
            setCancelled(true);
          }}
        />
      ) : (
        <>
          {text && (
            <div className="wrap-anywhere max-w-[88%] whitespace-pre-wrap rounded-2xl bg-active px-4 py-2.5 text-read">
              {cut ? `${text.slice(0, MAX_SHOWN_CHARACTERS)}… ` : text}
              {cut && (
                <button type="button" className="link" onClick={() => setWhole(true)}>
                  {t("ui.more")}
                </button>
              )}
            </div>
          )}
          <div className={clsx("-mt-1 flex items-center", message.siblings.length < 2 && "on-hover")}>
            <Versions message={message} />
            <CopyButton text={text} />
            {!readOnly && !author && <EditButton autoFocus={cancelled} onClick={() => setEditing(true)} />}
          </div>
        </>
      )}
    </div>
  );
}

function EditButton(props: { autoFocus: boolean; onClick: () => void }) {
  return <IconButton small icon={Pencil} label={t("chat.editMessage")} disabled={useChat(isRunning)} {...props} />;
}

function Edit({ message, onSent, onCancel }: { message: Api["Message"]; onSent: () => void; onCancel: () => void }) {
  const chat = useChatId();
  const changed = useFilesChangedSince(message.checkpoint);
  const [requestId] = useState(randomId);
  const resend = useMutation({
    mutationFn: async (field: (name: string) => string) => {
      if (field("restore") && !(await askRestore(chat, message.checkpoint))) return;
      const attachments = attachmentsOf(message.parts).map(({ path }) => path);
      await send(chat, {
        text: field("text"),
        attachments,
        page_errors: pageErrorsOf(message.parts)[0],
        replaces: message.id,
        request_id: requestId,
      });
      onSent();
    },
  });
  return (
    <Form onSubmit={(field) => resend.mutate(field)} className="card w-full gap-2! rounded-2xl border-line-strong p-3">
      <textarea
        name="text"
        aria-label={t("chat.editMessage")}
        defaultValue={textOf(message.parts)}
        // biome-ignore lint/a11y/noAutofocus: the person has just asked to edit
        autoFocus
        onFocus={({ target }) => target.setSelectionRange(target.value.length, target.value.length)}
        onKeyDown={(event) => {
          if (isComposing(event)) return;
          if (event.key === "Escape") {
            if (event.currentTarget.value === event.currentTarget.defaultValue) onCancel();
            else ask({ title: t("ui.discardTitle"), confirm: t("ui.discard"), danger: true, run: onCancel });
          }
          if (sends(event)) {
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }
        }}
        className="field-sizing-content max-h-80 min-h-14 resize-none px-1 pointer-coarse:text-[1rem] text-read outline-none"
      />
      <div className="flex flex-wrap items-center justify-end gap-2">
        {changed > 0 && (
          <Checkbox
            name="restore"
            label={t("chat.restoreOnEdit", { count: changed })}
            className="mr-auto pl-1 text-sm text-soft"
          />
        )}
        <Button size="sm" onClick={onCancel}>
          {t("ui.cancel")}
        </Button>
        <Button size="sm" type="submit" variant="primary" busy={resend.isPending}>
          {t("composer.send")}
        </Button>
      </div>
    </Form>
  );
}
