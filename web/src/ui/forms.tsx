import { useMutation } from "@tanstack/react-query";
import { type ComponentProps, type ReactNode, useState } from "react";
import { t } from "@/i18n";
import { Button } from "./Button";
import { Dialog, DialogActions } from "./Dialog";
import { Failure } from "./Feedback";
import { Form } from "./Field";
import { toast } from "./Toasts";

interface Saving {
  /** If this fails, the form stays as it is and shows the cause. */
  submit: (field: (name: string) => string) => Promise<unknown>;
  children: ReactNode;
}

type FormDialogProps = Saving & Omit<ComponentProps<typeof Dialog>, "sticky"> & { confirm?: string; danger?: boolean };

export function FormDialog({ confirm = t("ui.save"), danger, submit, children, ...dialog }: FormDialogProps) {
  const save = useMutation({ mutationFn: submit, onSuccess: dialog.onClose, meta: { inline: true } });
  return (
    <Dialog sticky={!danger} {...dialog}>
      <Form onSubmit={(field) => save.mutate(field)}>
        {children}
        <Failure error={save.error} />
        <DialogActions>
          <Button onClick={dialog.onClose}>{t("ui.cancel")}</Button>
          <Button type="submit" variant={danger ? "danger" : "primary"} busy={save.isPending}>
            {confirm}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

/** A form on a page. Save appears once it is `changed`, which by default means typed in. */
export function FormCard({ submit, changed, children }: Saving & { changed?: boolean }) {
  const [typed, setTyped] = useState(false);
  const save = useMutation({
    mutationFn: submit,
    onSuccess: () => {
      setTyped(false);
      toast(t("ui.saved"));
    },
    meta: { inline: true },
  });
  return (
    <Form className="card p-4" onSubmit={(field) => save.mutate(field)} onChange={() => setTyped(true)}>
      {children}
      {(changed ?? typed) && (
        <>
          <Failure error={save.error} />
          <Button type="submit" variant="primary" busy={save.isPending} className="self-end">
            {t("ui.save")}
          </Button>
        </>
      )}
    </Form>
  );
}
