import { useInfiniteQuery } from "@tanstack/react-query";
import { Archive as ArchiveIcon, MoreHorizontal } from "lucide-react";
import { Link } from "wouter";
import { chatPath, chatsQuery } from "@/chat/api";
import { ChatMenuItems } from "@/chat/ChatMenu";
import { t } from "@/i18n";
import { formatDay } from "@/lib/format";
import { IconButton } from "@/ui/Button";
import { Empty, Loaded, More } from "@/ui/Feedback";
import { Menu } from "@/ui/Menu";
import { Row, Rows, Section } from "@/ui/Settings";

export default function Archive() {
  const query = useInfiniteQuery(chatsQuery({ shelf: "archived" }));
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const chats = pages.flatMap((page) => page.items);
        if (chats.length === 0)
          return <Empty icon={ArchiveIcon} title={t("settings.archiveEmpty")} text={t("settings.archiveText")} />;
        return (
          <Section title={t("settings.archivedChats")} description={t("settings.archiveText")}>
            <Rows>
              {chats.map((chat) => {
                const name = chat.title || t("shell.newChat");
                const link = (
                  <Link href={chatPath(chat.id)} className="hover:underline">
                    {name}
                  </Link>
                );
                return (
                  <Row key={chat.id} title={link} description={formatDay(chat.updated_at)}>
                    <Menu trigger={<IconButton icon={MoreHorizontal} label={t("ui.actionsFor", { name })} />}>
                      <ChatMenuItems chat={chat} />
                    </Menu>
                  </Row>
                );
              })}
            </Rows>
            <More query={query} />
          </Section>
        );
      }}
    </Loaded>
  );
}
