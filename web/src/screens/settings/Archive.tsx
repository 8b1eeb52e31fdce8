import { useInfiniteQuery } from "@tanstack/react-query";
import { Archive as ArchiveIcon } from "lucide-react";
import { chatsQuery } from "@/chat/api";
import { ChatRow } from "@/chat/ChatRow";
import { t } from "@/i18n";
import { Empty, Loaded, More } from "@/ui/Feedback";
import { Rows, Section } from "@/ui/Settings";

export default function Archive() {
  const query = useInfiniteQuery(chatsQuery({ shelf: "archived" }));
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const chats = pages.flatMap((page) => page.items);
        return (
          <Section title={t("settings.archivedChats")} description={t("settings.archiveText")}>
            <Rows>
              {chats.map((chat) => (
                <ChatRow key={chat.id} chat={chat} />
              ))}
              {chats.length === 0 && <Empty icon={ArchiveIcon} title={t("settings.archiveEmpty")} />}
            </Rows>
            <More query={query} />
          </Section>
        );
      }}
    </Loaded>
  );
}
