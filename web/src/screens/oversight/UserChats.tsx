import { useInfiniteQuery } from "@tanstack/react-query";
import { MessagesSquare } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "wouter";
import { type Api, api, ok } from "@/api/client";
import { t } from "@/i18n";
import { formatMoment } from "@/i18n/format";
import { Empty, Loaded, More } from "@/ui/Feedback";
import { Segmented } from "@/ui/Segmented";
import { LinkRow, Rows, Section } from "@/ui/Settings";
import { UserSelect } from "./UserSelect";

export default function UserChats() {
  const [search, setSearch] = useSearchParams();
  const [shelf, setShelf] = useState<Api["Shelf"]>("current");
  const user = search.get("user") ?? undefined;
  const shelves = { current: t("oversight.current"), archived: t("oversight.archived") };
  return (
    <Section title={t("oversight.readChats")} description={t("oversight.readChatsText")}>
      <div className="flex flex-wrap items-center gap-2">
        <UserSelect
          value={user}
          onChange={(user) => setSearch(user ? { user } : {})}
          none={t("oversight.chooseUser")}
          className="min-w-44 flex-1"
        />
        <Segmented label={t("oversight.shelf")} value={shelf} options={shelves} onChange={setShelf} />
      </div>
      {user ? (
        <List id={user} shelf={shelf} />
      ) : (
        <Rows>
          <Empty icon={MessagesSquare} title={t("oversight.chooseUser")} />
        </Rows>
      )}
    </Section>
  );
}

function List({ id, shelf }: { id: string; shelf: Api["Shelf"] }) {
  const query = useInfiniteQuery({
    queryKey: ["oversight", id, shelf],
    queryFn: ({ pageParam: after }) =>
      ok(api.GET("/admin/users/{id}/chats", { params: { path: { id }, query: { shelf, after } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    // Each request is logged as a look, so only the admin's own action makes one.
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
  return (
    <Loaded query={query}>
      {({ pages }) => (
        <>
          <Rows>
            {pages
              .flatMap((page) => page.items)
              .map((chat) => (
                <LinkRow
                  key={chat.id}
                  href={`/admin/chats/${chat.id}`}
                  title={chat.title || t("shell.newChat")}
                  description={formatMoment(chat.updated_at)}
                />
              ))}
            {pages[0]?.items.length === 0 && <Empty icon={MessagesSquare} title={t("oversight.noChats")} />}
          </Rows>
          <More query={query} />
        </>
      )}
    </Loaded>
  );
}
