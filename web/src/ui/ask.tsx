import { useMutation } from "@tanstack/react-query";
import type { ComponentProps, ReactNode } from "react";
import { create } from "zustand";
import { t } from "@/i18n";
import { Button } from "./Button";
import { Dialog, DialogActions } from "./Dialog";
import { Failure } from "./Feedback";
import { Form, TextField } from "./Field";

interface Question {
  title: string;
  text?: string;
  details?: ReactNode;
  field?: ComponentProps<typeof TextField>;
  confirm: string;
  danger?: boolean;
  /** The dialog stays, showing the cause, if this fails. */
  run: (value: string) => unknown;
  /** Called however it was answered. */
  onClose?: () => void;
}

const useQuestion = create<{ question?: Question }>(() => ({}));

/** Asks for a confirmation or, with `field`, for one value. */
export const ask = (question: Question) => useQuestion.setState({ question });

export function Questions() {
  const { question } = useQuestion();
  return question && <Asking key={question.title} question={question} />;
}

function Asking({ question }: { question: Question }) {
  const { title, text, details, field, confirm, danger, run, onClose } = question;
  const close = () => {
    // A slow answer may come after this was closed and another was asked.
    if (useQuestion.getState().question !== question) return;
    useQuestion.setState({ question: undefined });
    onClose?.();
  };
  const answer = useMutation({
    mutationFn: async (value: string) => {
      if (field && !value.trim()) throw new Error(t("ui.blank"));
      return run(value);
    },
    onSuccess: close,
    meta: { inline: true },
  });
  return (
    <Dialog title={title} description={text} onClose={close}>
      <Form onSubmit={(value) => answer.mutate(value("value"))}>
        {details}
        {field && (
          <TextField name="value" required autoComplete="off" onFocus={(event) => event.target.select()} {...field} />
        )}
        <Failure error={answer.error} />
        <DialogActions>
          <Button onClick={close}>{t("ui.cancel")}</Button>
          <Button type="submit" variant={danger ? "danger" : "primary"} busy={answer.isPending}>
            {confirm}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
