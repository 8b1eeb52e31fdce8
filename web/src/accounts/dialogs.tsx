import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { Button, CopyButton } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Failure } from "@/ui/Feedback";
import { Form } from "@/ui/Field";

interface FormDialogProps {
  title: string;
  description?: string;
  confirm: string;
  /** The dialog stays, showing the cause, if this fails. */
  submit: (field: (name: string) => string) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

export function FormDialog({ title, description, confirm, submit, onClose, children }: FormDialogProps) {
  const save = useMutation({ mutationFn: submit, onSuccess: onClose, meta: { inline: true } });
  return (
    <Dialog sticky title={title} description={description} onClose={onClose}>
      <Form onSubmit={(field) => save.mutate(field)}>
        {children}
        <Failure error={save.error} />
        <DialogActions>
          <Button onClick={onClose}>{t("ui.cancel")}</Button>
          <Button type="submit" variant="primary" busy={save.isPending}>
            {confirm}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

export function Copyable({ text }: { text: string }) {
  return (
    <div className="flex items-start gap-2 rounded-lg border bg-sunken py-1.5 pr-1.5 pl-3">
      <code className="wrap-anywhere min-w-0 flex-1 select-all whitespace-pre-wrap py-1 font-mono text-sm">{text}</code>
      <CopyButton text={text} />
    </div>
  );
}

/** Something that the server will not show again. */
export interface Once {
  title: string;
  text: string;
  value: string;
}

export function ShownOnce({ title, text, value, onClose }: Once & { onClose: () => void }) {
  return (
    <Dialog sticky title={title} description={text} onClose={onClose}>
      <div className="flex flex-col gap-4">
        <Copyable text={value} />
        <DialogActions>
          <Button variant="primary" onClick={onClose}>
            {t("accounts.done")}
          </Button>
        </DialogActions>
      </div>
    </Dialog>
  );
}
