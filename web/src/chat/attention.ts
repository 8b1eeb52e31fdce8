import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { create } from "zustand";
import type { Api } from "@/api/client";
import { useSite } from "@/api/session";
import { t } from "@/i18n";
import { navigate } from "@/lib/address";
import { usePreferences } from "@/lib/preferences";
import { useShell } from "@/ui/shell";
import { chatPath, chatsQuery } from "./api";

type Activity = Pick<Api["ChatSummary"], "id" | "running" | "needs_you"> & { title?: string };

const BUSY_POLL_MS = 4000;
const IDLE_POLL_MS = 60_000;

/** The chat on show, which is ahead of the list, and may not be in it. */
export const useAttention = create<{ open?: Activity }>(() => ({}));

/** Keeps the list of chats fresh, marks the tab's title, and sends the optional notifications. */
export function Attention() {
  const { data } = useInfiniteQuery({
    ...chatsQuery(),
    refetchInterval: ({ state }) =>
      state.data?.pages.some(({ items }) => items.some((chat) => chat.running)) ? BUSY_POLL_MS : IDLE_POLL_MS,
    refetchIntervalInBackground: true,
  });
  const site = useSite().name;
  const { open } = useAttention();
  const title = useShell((shell) => shell.title);

  const chats = new Map<string, Activity>(data?.pages.flatMap((page) => page.items).map((chat) => [chat.id, chat]));
  if (open) chats.set(open.id, { ...chats.get(open.id), ...open });
  const needsYou = [...chats.values()].some((chat) => chat.needs_you);
  const mark = needsYou ? `(${t("shell.needsYou")}) ` : open?.running ? "● " : "";
  useEffect(() => {
    document.title = `${mark}${title ? `${title} · ` : ""}${site}`;
  }, [mark, title, site]);

  const before = useRef(chats);
  useEffect(() => {
    for (const chat of chats.values()) {
      const was = before.current.get(chat.id);
      if (was && chat.needs_you && !was.needs_you) notify(site, chat, t("shell.notifyApproval"));
      else if (was?.running && !chat.running) notify(site, chat, t("shell.notifyDone"));
    }
    before.current = chats;
  });
  return null;
}

// Android has the API, but only for service workers.
export const canNotify = "Notification" in window && isSecureContext && !/Android/.test(navigator.userAgent);

function notify(site: string, { id, title }: Activity, body: string) {
  if (!canNotify || !usePreferences.getState().notify || document.hasFocus() || Notification.permission !== "granted")
    return;
  new Notification(title || site, { body, tag: id }).onclick = () => {
    window.focus();
    navigate(chatPath(id));
  };
}
