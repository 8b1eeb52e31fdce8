import { useMutation, useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, GitBranch, X } from "lucide-react";
import { use } from "react";
import { useStore } from "zustand";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Callout } from "@/ui/Feedback";
import { compareQuery } from "@/workspace/api";
import { askRestore } from "@/workspace/restore";
import { isRunning } from "./fold";
import { useChat, useChatId, useLiveChat } from "./live";
import { elementOf, keepPlace } from "./place";
import { StopFollowing } from "./useFollow";

export function Versions({ message }: { message: Api["Message"] }) {
  return (
    message.siblings.length > 1 && <Arrows siblings={message.siblings} at={message.siblings.indexOf(message.id)} />
  );
}

function Arrows({ siblings, at }: { siblings: number[]; at: number }) {
  const live = useLiveChat();
  const running = useChat(isRunning);
  const stopFollowing = use(StopFollowing);
  const show = useMutation({
    mutationFn: async (step: number) => {
      const [from, to] = [elementOf(siblings[at]), siblings[at + step] as number];
      const top = from?.getBoundingClientRect().top ?? 0;
      stopFollowing();
      await live.showBranch(to);
      await new Promise(requestAnimationFrame);
      const shown = elementOf(to);
      if (!shown) return;
      // While the branch was loading, the scroller may have been at its end, which follows again.
      stopFollowing();
      // It begins where the other version did, or at the top if that was out of sight.
      keepPlace(shown, Math.max(top, shown.closest("section")?.getBoundingClientRect().top ?? 0));
      shown.querySelector<HTMLElement>(`[data-step="${step}"]:enabled`)?.focus({ preventScroll: true });
      if (!shown.contains(document.activeElement)) {
        shown.querySelector<HTMLElement>("[data-step]:enabled")?.focus({ preventScroll: true });
      }
    },
  });
  const towards = (step: number) => ({
    "data-step": step,
    "data-repeats": true,
    disabled: running || !siblings[at + step],
    onClick: () => show.isPending || show.mutate(step),
  });
  return (
    <div className="flex items-center text-sm text-soft tabular-nums">
      <IconButton small icon={ChevronLeft} label={t("chat.previousVersion")} {...towards(-1)} />
      {at + 1} / {siblings.length}
      <IconButton small icon={ChevronRight} label={t("chat.nextVersion")} {...towards(1)} />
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
    mutationFn: () => askRestore(id, checkpoint),
    onSuccess: (restored) => restored && dismiss(),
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
