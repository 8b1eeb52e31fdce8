import { Autocomplete } from "@base-ui/react/autocomplete";
import { useInfiniteQuery } from "@tanstack/react-query";
import { Archive, type LucideIcon, MessageSquare, MoreHorizontal, Search as SearchIcon, SquarePen } from "lucide-react";
import { useEffect, useState } from "react";
import { useLocation } from "wouter";
import type { Api } from "@/api/client";
import { useSession } from "@/api/session";
import { chatPath, chatsQuery, startNewChat } from "@/chat/api";
import { t } from "@/i18n";
import { formatDay } from "@/i18n/format";
import { isComposing } from "@/lib/keys";
import { Spinner } from "@/ui/Button";
import { Overlay } from "@/ui/Dialog";
import { Failure } from "@/ui/Feedback";
import { itemClass } from "@/ui/Menu";
import { pagesFor } from "./pages";

const TYPING_PAUSE_MS = 120;
const RECENT_CHATS = 6;

interface Result {
  key: string;
  icon: LucideIcon;
  title: string;
  note?: string;
  snippet?: Api["Snippet"];
  choose: () => void;
}

export default function Search({ onClose }: { onClose: () => void }) {
  const [, navigate] = useLocation();
  const { user } = useSession();
  const [typed, setTyped] = useState("");
  const [q, setQ] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setQ(typed.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const query = useInfiniteQuery({ ...chatsQuery(q ? { q } : {}), staleTime: 0 });
  const settled = q === typed.trim() && !query.isPlaceholderData && !query.isPending;

  const go = (href: string) => () => {
    onClose();
    navigate(href);
  };
  const chats = (query.data?.pages.flatMap((page) => page.items) ?? []).slice(0, q ? undefined : RECENT_CHATS);
  const places: Result[] = [
    {
      key: "/",
      icon: SquarePen,
      title: t("shell.newChat"),
      choose: () => {
        onClose();
        startNewChat();
      },
    },
    ...pagesFor(user).flatMap(({ title: page, icon, screens }) =>
      // Until something is typed, a page stands for its tabs.
      (q ? screens : [{ ...screens[0], title: page }]).map(({ path, title }) => ({
        key: path,
        icon,
        title: t(title),
        note: title === page ? undefined : t(page),
        choose: go(path),
      })),
    ),
  ];
  const results: Result[] = [
    ...chats.map(({ id, title, archived, updated_at, hit }) => ({
      key: id,
      icon: archived ? Archive : MessageSquare,
      title: title || t("shell.newChat"),
      note: formatDay(updated_at),
      snippet: hit?.snippet,
      choose: go(chatPath(id) + (hit ? `?message=${hit.message}` : "")),
    })),
    ...(q && query.hasNextPage
      ? [{ key: "more", icon: MoreHorizontal, title: t("ui.more"), choose: () => query.fetchNextPage() }]
      : []),
    ...places.filter(({ title, note = "" }) => `${title} ${note}`.toLowerCase().includes(q.toLowerCase())),
  ];

  // Enter before the results have come opens the first of them when they do.
  const [entered, setEntered] = useState<string>();
  const first = settled && entered === typed ? results[0] : undefined;
  useEffect(() => void first?.choose());

  return (
    <Overlay
      label={t("shell.search")}
      onClose={onClose}
      className="floating inset-x-2 top-2 mx-auto flex max-h-[76dvh] max-w-xl flex-col sm:top-[12dvh]"
    >
      <Autocomplete.Root
        inline
        open
        mode="none"
        autoHighlight="always"
        keepHighlight
        items={results}
        value={typed}
        onValueChange={(value, { reason }) => reason === "item-press" || setTyped(value)}
      >
        <div className="flex shrink-0 items-center gap-3 border-b px-4 text-faint">
          {settled ? <SearchIcon /> : <Spinner />}
          <Autocomplete.Input
            aria-label={t("shell.searchHint")}
            placeholder={t("shell.searchHint")}
            onKeyDown={(event) => {
              if (event.key !== "Enter" || settled || isComposing(event)) return;
              event.preventBaseUIHandler();
              setEntered(typed);
            }}
            className="h-13 min-w-0 flex-1 text-[1rem] text-ink outline-none"
          />
        </div>
        <Failure error={query.error} className="m-2" />
        {results.length === 0 && settled && !query.error && (
          <p className="px-4 py-8 text-center text-faint">{t("shell.noResults")}</p>
        )}
        <Autocomplete.List
          aria-label={t("shell.search")}
          aria-busy={!settled}
          className="scroll-py-1.5 overflow-y-auto p-1.5 empty:p-0"
        >
          {(result: Result) => (
            <Autocomplete.Item
              key={result.key}
              value={result}
              onClick={result.choose}
              className={`${itemClass} items-start! py-2`}
            >
              <result.icon className="mt-[3px] text-faint" />
              <span className="min-w-0 flex-1">
                <span className="block truncate">{result.title}</span>
                {result.snippet && (
                  <span className="wrap-anywhere line-clamp-2 text-faint text-sm">
                    {result.snippet.before}
                    <mark className="rounded-sm bg-accent-wash font-medium text-accent">{result.snippet.matched}</mark>
                    {result.snippet.after}
                  </span>
                )}
              </span>
              <span className="mt-[3px] text-faint text-xs">{result.note}</span>
            </Autocomplete.Item>
          )}
        </Autocomplete.List>
      </Autocomplete.Root>
    </Overlay>
  );
}
