import { MoreHorizontal } from "lucide-react";
import { Link } from "wouter";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatDay } from "@/i18n/format";
import { IconButton } from "@/ui/Button";
import { Menu } from "@/ui/Menu";
import { Row } from "@/ui/Settings";
import { chatPath } from "./api";
import { ChatMenuItems } from "./ChatMenu";

/** A chat in a page's list. */
export function ChatRow({ chat }: { chat: Api["ChatSummary"] }) {
  const name = chat.title || t("shell.newChat");
  const link = (
    <Link href={chatPath(chat.id)} className="hover:underline">
      {name}
    </Link>
  );
  return (
    <Row title={link} description={formatDay(chat.updated_at)}>
      <Menu trigger={<IconButton icon={MoreHorizontal} label={t("ui.actionsFor", { name })} />}>
        <ChatMenuItems chat={chat} />
      </Menu>
    </Row>
  );
}
