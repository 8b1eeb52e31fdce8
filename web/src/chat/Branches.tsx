import { useMutation, useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, GitBranch, X } from "lucide-react";
import { useStore } from "zustand";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Callout } from "@/ui/Feedback";
import { offerUndo } from "@/workspace/actions";
import { compareQuery, restore } from "@/workspace/api";
import { isRunning } from "./fold";
import { useChat, useChatId, useLiveChat } from "./live";

export function Versions({ message }: { message: Api["Message"] }) {
  return (
    message.siblings.length > 1 && <Arrows siblings={message.siblings} at={message.siblings.indexOf(message.id)} />
  );
}

function Arrows({ siblings, at }: { siblings: number[]; at: number }) {
  const live = useLiveChat();
  const running = useChat(isRunning);
  const show = useMutation({ mutationFn: (message: number) => live.showBranch(message) });
  const towards = (message?: number) => ({
    disabled: running || !message,
    onClick: () => message && show.mutate(message),
  });
  return (
    <div className="flex items-center text-sm text-soft tabular-nums">
      <IconButton small icon={ChevronLeft} label={t("chat.previousVersion")} {...towards(siblings[at - 1])} />
      {at + 1} / {siblings.length}
      <IconButton small icon={ChevronRight} label={t("chat.nextVersion")} {...towards(siblings[at + 1])} />
    </div>
  );
}

/** How many files differ between then and now; 0 while that is unknown, or no longer kept. */
export function useFilesChangedSince(checkpoint: number) {
  const now = useChat((chat) => chat.checkpoint);
  return useQuery(compareQuery(useChatId(), checkpoint, now)).data?.total ?? 0;
}

/** After a move to another branch, offers the files as that branch left them. */
export function BranchFiles() {
  const switched = useStore(useLiveChat().store, (state) => state.switched);
  const checkpoint = useChat((chat) => chat.messages.at(-1)?.checkpoint);
  return switched && checkpoint !== undefined && <Offer checkpoint={checkpoint} />;
}

function Offer({ checkpoint }: { checkpoint: number }) {
  const { id, store } = useLiveChat();
  const count = useFilesChangedSince(checkpoint);
  const dismiss = () => store.setState({ switched: false });
  const restoring = useMutation({
    mutationFn: () => restore(id, checkpoint),
    onSuccess: (changes) => {
      dismiss();
      offerUndo(id, t("workspace.restored"), changes);
    },
  });
  if (count === 0) return null;
  const action = (
    <div className="flex items-center gap-1">
      <Button size="sm" busy={restoring.isPending} onClick={() => restoring.mutate()}>
        {t("chat.restoreFiles")}
      </Button>
      <IconButton small icon={X} label={t("chat.keepFiles")} onClick={dismiss} />
    </div>
  );
  return (
    <Callout icon={GitBranch} action={action}>
      {t("chat.branchFiles", { count })}
    </Callout>
  );
}
