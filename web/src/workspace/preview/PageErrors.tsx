import { useMutation } from "@tanstack/react-query";
import { CircleAlert, X } from "lucide-react";
import { api, ok, withId } from "@/api/client";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { toast } from "@/ui/Toasts";
import { ErrorList } from "./ErrorList";

export const MAX_ERRORS = 20;
export const MAX_ERROR_CHARACTERS = 2000;

interface PageErrorsProps {
  chat: string;
  page: string;
  errors: string[];
  /** They were sent or dismissed. */
  onDone: (errors: string[]) => void;
}

export function PageErrors({ chat, page, errors, onDone }: PageErrorsProps) {
  const send = useMutation({
    // Apart from the text, since an address in the text would count as one that the person typed.
    mutationFn: (errors: string[]) =>
      ok(
        api.POST("/chats/{id}/messages", {
          ...withId(chat),
          body: {
            text: t("preview.fixThese"),
            page_errors: { page: page.toWellFormed(), errors: errors.map((error) => error.toWellFormed()) },
          },
        }),
      ),
    onSuccess: (_, sent) => {
      onDone(sent);
      toast(t("preview.sent"));
    },
  });
  return (
    <section aria-label={t("preview.errors")} className="flex max-h-[40%] shrink-0 flex-col border-t">
      <div className="flex h-11 shrink-0 items-center gap-2 border-b pr-3 pl-4">
        <CircleAlert className="text-bad" />
        <span role="status" className="flex-1 font-medium text-sm">
          {t("preview.errorCount", { count: errors.length })}
        </span>
        <Button size="sm" variant="primary" busy={send.isPending} onClick={() => send.mutate(errors)}>
          {t("preview.send")}
        </Button>
        <IconButton small icon={X} label={t("preview.dismiss")} onClick={() => onDone(errors)} />
      </div>
      <ErrorList errors={errors} />
    </section>
  );
}
