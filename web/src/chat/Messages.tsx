import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { ArrowDown } from "lucide-react";
import { lazy, memo, Suspense, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { useSearchParams } from "wouter";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { toast, toastError } from "@/ui/Toasts";
import { mendCuts } from "./continued";
import { useChat, useLiveChat } from "./live";
import { elementOf, jumpTo, keepPlace } from "./place";
import { Question } from "./Question";
import { Reply } from "./Reply";
import { StopFollowing, type useFollow } from "./useFollow";

const SideBySide = lazy(() => import("./comparing/SideBySide"));

export function Messages({ follow }: { follow: ReturnType<typeof useFollow<HTMLDivElement>> }) {
  const live = useLiveChat();
  const comparing = useChat((chat) => !!chat.comparison);
  const [search, setSearch] = useSearchParams();
  const sought = Number(search.get("message"));
  const reveal = useEffectEvent((left?: number) => {
    if (left)
      toast(t("chat.otherBranch"), {
        label: t("chat.backToBranch"),
        run: () => live.showBranch(left).catch(toastError),
      });
    follow.release();
    jumpTo(sought);
    setSearch({}, { replace: true });
  });
  useEffect(() => {
    if (sought > 0) live.reach(sought).then(reveal, toastError);
  }, [live, sought]);

  return (
    <div className="relative flex min-h-0 flex-1 flex-col">
      <section
        ref={follow.scroller}
        aria-label={t("chat.messages")}
        tabIndex={0}
        className={clsx(
          "relative flex-1 overflow-y-auto -outline-offset-2 sm:[scrollbar-gutter:stable_both-edges]",
          comparing && "@container",
        )}
      >
        <div ref={follow.content} className="mx-auto max-w-column pt-3 pb-6">
          <Earlier />
          <StopFollowing value={follow.release}>
            <List />
          </StopFollowing>
        </div>
      </section>
      <div className="pointer-events-none absolute inset-x-3 top-0 h-3 bg-linear-to-b from-page" />
      <div className="pointer-events-none absolute inset-x-3 bottom-0 h-5 bg-linear-to-t from-page" />
      {follow.away && (
        <IconButton
          icon={ArrowDown}
          variant="plain"
          label={t("chat.toEnd")}
          onClick={follow.follow}
          className="absolute bottom-3 self-center rounded-full! shadow-card"
        />
      )}
    </div>
  );
}

/** The browser checks on every frame which messages are in sight, but skips a whole stretch that is not. */
const STRETCH = 40;

function List() {
  const messages = mendCuts(useChat((chat) => chat.messages));
  // Stretches count from the same message, whatever is loaded before it, so no message moves to another.
  const [origin] = useState(messages[0]?.id ?? 0);
  const earlier = messages.findLastIndex(({ id }) => id < origin) + 1;
  const stretches = new Map<number, Api["Message"][]>();
  for (const [index, message] of messages.entries()) {
    const key = Math.floor((index - earlier) / STRETCH);
    stretches.get(key)?.push(message) ?? stretches.set(key, [message]);
  }
  const last = messages.at(-1);
  return [...stretches].map(([key, stretch]) => (
    <div
      key={key}
      style={{
        containIntrinsicHeight: `auto ${stretch.length * 10}rem`,
        contentVisibility: stretch.at(-1) === last ? "visible" : "auto",
      }}
    >
      {stretch.map((message) => (
        <Item key={message.id} message={message} last={message === last} />
      ))}
    </div>
  ));
}

const Item = memo(({ message, last }: { message: Api["Message"]; last: boolean }) => (
  <article
    id={`message-${message.id}`}
    aria-label={t(message.role === "user" ? "chat.you" : "chat.reply")}
    // The browser neither lays out nor paints a message that is out of sight, yet finds and selects in it.
    className={clsx(
      "group px-4 py-1.5 [contain-intrinsic-size:auto_10rem] sm:px-7",
      !last && "[content-visibility:auto]",
    )}
  >
    {message.role === "user" ? <Question message={message} /> : <Answer message={message} last={last} />}
  </article>
));

function Answer({ message, last }: { message: Api["Message"]; last: boolean }) {
  const comparison = useChat((chat) => last && chat.comparison?.second === message.id && chat.comparison);
  if (!comparison) return <Reply message={message} last={last} />;
  return (
    <Suspense>
      <SideBySide comparison={comparison} second={message} />
    </Suspense>
  );
}

/** Loads the page before when the reader nears the top, and keeps their place. */
function Earlier() {
  const live = useLiveChat();
  const earlier = useChat((chat) => chat.earlier);
  const first = useChat((chat) => chat.messages[0]?.id);
  const marker = useRef<HTMLDivElement>(null);
  const { mutate: load, isPending } = useMutation({ mutationFn: () => live.loadEarlier() });

  useEffect(() => {
    if (earlier == null || !marker.current) return;
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && load(), {
      root: marker.current.closest("section"),
      rootMargin: "1200px 0px",
    });
    observer.observe(marker.current);
    return () => observer.disconnect();
  }, [earlier, load]);

  // Read while rendering, which is the last moment before the new messages push the old ones down.
  const previous = useRef(first);
  const anchor = previous.current === first ? null : elementOf(previous.current);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  useLayoutEffect(() => {
    previous.current = first;
    if (anchor?.isConnected) keepPlace(anchor, top);
  });

  return (
    earlier != null && (
      <div ref={marker} className="flex justify-center py-2 [overflow-anchor:none]">
        <Button size="sm" variant="ghost" busy={isPending} onClick={() => load()}>
          {t("chat.earlier")}
        </Button>
      </div>
    )
  );
}
