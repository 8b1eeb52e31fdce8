import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { Bot, History as HistoryIcon, Undo2, User } from "lucide-react";
import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatMoment } from "@/i18n/format";
import { IconButton } from "@/ui/Button";
import { Empty, Loaded, More } from "@/ui/Feedback";
import { offerUndo } from "./actions";
import { historyQuery, revert } from "./api";
import DiffDialog from "./DiffDialog";
import { askRestore } from "./restore";

export function History({ chat }: { chat: string }) {
  const query = useInfiniteQuery(historyQuery(chat));
  const [reviewing, setReviewing] = useState<Api["Changes"]>();
  const restoring = useMutation({ mutationFn: (checkpoint: number) => askRestore(chat, checkpoint) });
  const reverting = useMutation({
    mutationFn: (step: number) => revert(chat, { step }),
    onSuccess: (changes) =>
      offerUndo(chat, t(changes.after === changes.before ? "workspace.nothingToUndo" : "workspace.reverted"), changes),
  });
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const steps = pages.flatMap((page) => page.items);
        if (steps.length === 0)
          return <Empty icon={HistoryIcon} title={t("workspace.noHistory")} text={t("workspace.noHistoryText")} />;
        return (
          <>
            <ul>
              {steps.map(({ id, cause, by_model, changes, undone, can_restore, can_revert, created_at }) => (
                <li key={id} className="flex items-center rounded-lg pr-1 hover:bg-hover">
                  <button
                    type="button"
                    disabled={changes.total === 0 || !can_revert}
                    onClick={() => setReviewing(changes)}
                    className="flex min-w-0 flex-1 gap-2.5 rounded-lg p-2 text-left"
                  >
                    {by_model ? <Bot className="mt-[3px] text-accent" /> : <User className="mt-[3px] text-faint" />}
                    <span className="min-w-0">
                      <span className="block truncate">
                        <span className="font-medium">{t(`workspace.cause_${cause}`)}</span>{" "}
                        <span className="text-soft">
                          {changes.total === 1
                            ? changes.files[0]?.path
                            : changes.total > 1 && t("workspace.fileCount", { count: changes.total })}
                        </span>
                      </span>
                      <span className="block text-faint text-xs">
                        {[
                          cause !== "outside" && t(by_model ? "workspace.byModel" : "workspace.byYou"),
                          formatMoment(created_at),
                          undone && t("workspace.undone"),
                          !can_revert && t("workspace.notStored"),
                        ]
                          .filter(Boolean)
                          .join(" · ")}
                      </span>
                    </span>
                  </button>
                  {can_revert && !undone && (
                    <IconButton
                      icon={Undo2}
                      label={t("workspace.undoStep")}
                      disabled={reverting.isPending}
                      onClick={() => reverting.mutate(changes.before)}
                    />
                  )}
                  {can_restore && (
                    <IconButton
                      icon={HistoryIcon}
                      label={t("workspace.restoreBefore")}
                      onClick={() => restoring.mutate(changes.before)}
                    />
                  )}
                </li>
              ))}
            </ul>
            <More query={query} />
            {reviewing && <DiffDialog chat={chat} changes={reviewing} onClose={() => setReviewing(undefined)} />}
          </>
        );
      }}
    </Loaded>
  );
}
