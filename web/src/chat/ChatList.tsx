import { useInfiniteQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { MoreHorizontal } from "lucide-react";
import { memo, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Api } from "@/api/client";
import { locale, t } from "@/i18n";
import { IconButton, Spinner } from "@/ui/Button";
import { Badge, Loaded, More } from "@/ui/Feedback";
import { Menu } from "@/ui/Menu";
import { useShell } from "@/ui/shell";
import { chatPath, chatsQuery } from "./api";
import { ChatMenuItems } from "./ChatMenu";

const month = new Intl.DateTimeFormat(locale, { year: "numeric", month: "long" });

function groupOf({ pinned, updated_at }: Api["ChatSummary"]) {
  if (pinned) return t("shell.pinned");
  const midnight = (ms: number) => new Date(ms).setHours(0, 0, 0, 0);
  // Rounded, because a day on which the clocks change is not 24 hours long.
  const days = Math.round((midnight(Date.now()) - midnight(updated_at)) / 86_400_000);
  if (days <= 0) return t("shell.today");
  if (days === 1) return t("shell.yesterday");
  return days <= 30 ? t("shell.lastDays", { days: days <= 7 ? 7 : 30 }) : month.format(updated_at);
}

/** `children` scroll with it, above the chats. */
export function ChatList({ children }: { children: ReactNode }) {
  const [path] = useLocation();
  const query = useInfiniteQuery(chatsQuery());
  return (
    <div className="relative flex flex-1 flex-col overflow-y-auto px-2 pb-2">
      {children}
      <Loaded query={query}>
        {({ pages }) => {
          const groups = new Map<string, Api["ChatSummary"][]>();
          for (const chat of pages.flatMap((page) => page.items)) {
            const name = groupOf(chat);
            groups.get(name)?.push(chat) ?? groups.set(name, [chat]);
          }
          if (groups.size === 0) return <p className="px-2.5 py-4 text-faint text-sm">{t("shell.noChats")}</p>;
          return [...groups].map(([name, chats]) => (
            <Group key={name} name={name}>
              {chats.map((chat) => (
                <Item key={chat.id} {...chat} current={path === chatPath(chat.id)} />
              ))}
            </Group>
          ));
        }}
      </Loaded>
      <More query={query} />
    </div>
  );
}

export function Group({ name, children }: { name: string; children: ReactNode }) {
  return (
    <div>
      <h2 className="px-2.5 pt-4 pb-1 font-medium text-faint text-xs">{name}</h2>
      <ul aria-label={name} className="flex flex-col gap-px">
        {children}
      </ul>
    </div>
  );
}

/** It takes plain values, so that a chat which moves to the top does not draw all the others again. */
const Item = memo(({ current, ...chat }: Api["ChatSummary"] & { current: boolean }) => {
  const title = chat.title || t("shell.newChat");
  return (
    <li className={clsx("group flex items-center rounded-lg pr-0.5", current ? "bg-active" : "hover:bg-hover")}>
      <Link
        href={chatPath(chat.id)}
        aria-current={current ? "page" : undefined}
        onClick={() => useShell.setState({ drawer: false })}
        className={clsx(
          "flex h-8 pointer-coarse:h-10 min-w-0 flex-1 items-center gap-2 rounded-lg pr-1 pl-2.5 -outline-offset-2",
          !current && "text-soft",
        )}
      >
        <span className="flex-1 truncate">{title}</span>
        {chat.needs_you ? (
          <Badge tone="warn">{t("shell.needsYou")}</Badge>
        ) : (
          chat.running && (
            <span role="img" aria-label={t("shell.running")}>
              <Spinner className="size-3.5 text-accent" />
            </span>
          )
        )}
      </Link>
      <Menu
        align="start"
        trigger={
          <IconButton
            small
            icon={MoreHorizontal}
            label={t("ui.actionsFor", { name: title })}
            className="on-hover pointer-fine:not-group-focus-within:not-group-hover:not-data-popup-open:w-1"
          />
        }
      >
        <ChatMenuItems chat={chat} />
      </Menu>
    </li>
  );
});
