import { useMutation } from "@tanstack/react-query";
import { Clock, X } from "lucide-react";
import { type Api, api, ok } from "@/api/client";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { giveBack } from "./composer/drafts";
import { attachmentsOf, textOf } from "./fold";
import { useChat, useChatId } from "./live";

/** Messages that wait for the running reply. One that is taken back returns to the composer. */
export function Queue() {
  const id = useChatId();
  const queue = useChat((chat) => chat.queue);
  const takeBack = useMutation({
    mutationFn: (item: Api["QueuedMessage"]) =>
      ok(api.DELETE("/chats/{id}/queue/{queued}", { params: { path: { id, queued: item.id } } })),
    onSuccess: (_, { parts }) => giveBack(id, textOf(parts), attachmentsOf(parts)),
  });
  if (queue.length === 0) return null;
  return (
    <ul aria-label={t("chat.queued")} className="max-h-32 divide-y overflow-y-auto rounded-xl bg-hover">
      {queue.map((item) => (
        <li key={item.id} className="flex items-center gap-2.5 py-1 pr-1.5 pl-3.5">
          <Clock className="text-faint" />
          <span className="flex-1 truncate">{textOf(item.parts) || attachmentsOf(item.parts)[0]?.path}</span>
          <span className="text-faint text-sm">{t("chat.queued")}</span>
          <IconButton small icon={X} label={t("chat.takeBack")} onClick={() => takeBack.mutate(item)} />
        </li>
      ))}
    </ul>
  );
}
