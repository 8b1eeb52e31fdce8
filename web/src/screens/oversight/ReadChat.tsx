import { Eye } from "lucide-react";
import { useEffect, useMemo } from "react";
import { useStore } from "zustand";
import { API_ROOT, type Api, api, ok } from "@/api/client";
import { withEarlier } from "@/chat/fold";
import { LiveChat, LiveChatContext } from "@/chat/live";
import { Messages } from "@/chat/Messages";
import { useFollow } from "@/chat/useFollow";
import { t } from "@/i18n";
import { Callout, Loaded } from "@/ui/Feedback";
import { TopBar } from "@/ui/TopBar";

/** Someone else's chat as it was when asked for. Moving about in it changes nothing for its owner. */
class OverseenChat extends LiveChat {
  override readonly readOnly = true;
  owner = "";

  override fetch = () => this.showBranch().catch((error: Error) => this.store.setState({ error }));

  override part(place: Api["Place"], signal: AbortSignal) {
    const params = { path: { id: this.id, ...place } };
    return ok(api.GET("/admin/chats/{id}/messages/{message}/parts/{part}", { params, signal }));
  }

  override imageUrl(image: string) {
    return `${API_ROOT}/admin/chats/${this.id}/images/${image}`;
  }

  override async showBranch(through?: number) {
    const { owner, ...chat } = await this.read({ through });
    this.owner = owner;
    this.store.setState({ chat: { ...chat, approvals: [], grants: [], queue: [], undone: [] } });
  }

  override async loadEarlier() {
    const { chat } = this.store.getState();
    if (chat?.earlier == null) return;
    const page = await this.read({ last: chat.earlier });
    if (this.store.getState().chat === chat) this.store.setState({ chat: withEarlier(chat, page) });
  }

  private read(query: { last?: number; through?: number }) {
    return ok(api.GET("/admin/chats/{id}", { params: { path: { id: this.id }, query } }));
  }
}

export default function ReadChat({ params: { id } }: { params: { id: string } }) {
  const overseen = useMemo(() => new OverseenChat(id), [id]);
  const { chat, error } = useStore(overseen.store);
  useEffect(() => void overseen.fetch(), [overseen]);
  return (
    <LiveChatContext value={overseen}>
      <TopBar title={chat?.title} icon={Eye} />
      <Loaded query={{ data: chat, error: error ?? null, refetch: overseen.fetch }}>
        {() => <Conversation owner={overseen.owner} />}
      </Loaded>
    </LiveChatContext>
  );
}

function Conversation({ owner }: { owner: string }) {
  return (
    <>
      <Messages follow={useFollow()} />
      <div className="mx-auto w-full max-w-column px-3 pb-3 sm:px-7">
        <Callout icon={Eye}>{t("oversight.readOnly", { owner })}</Callout>
      </div>
    </>
  );
}
