import { API_ROOT, type Api, api, ok } from "@/api/client";
import { withEarlier } from "@/chat/fold";
import { LiveChat } from "@/chat/live";
import { sharedFileUrl } from "@/chat/sharing/api";
import { t } from "@/i18n";
import type { LinkedFiles } from "@/markdown/Links";
import { toastError } from "@/ui/Toasts";
import { FileImage } from "@/workspace/WorkspaceImage";

/** A shared chat, in the form that the chat's own components show. */
export class Snapshot extends LiveChat {
  override readonly readOnly = true;
  share?: Api["Share"];
  private links = new Map<number, LinkedFiles>();

  override fetch = async () => {
    try {
      const { messages, earlier, ...share } = await this.read();
      this.share = share;
      const chat = { title: share.title, messages, earlier, subagents: [], approvals: [], undone: [] };
      this.store.setState({ chat: chat as unknown as Api["ChatView"], error: undefined });
    } catch (error) {
      this.store.setState({ error: error as Error });
    }
  };

  override imageUrl(image: string) {
    return `${API_ROOT}/shares/${this.id}/images/${image}`;
  }

  override linkedFiles(reply: number) {
    const url = (path: string, more = {}) => sharedFileUrl(this.id, path, { message: String(reply), ...more });
    const open = async (path: string) => {
      // A download that fails says nothing, so its first byte is asked for beforehand.
      const params = { path: { id: this.id, path }, query: { message: reply } };
      await ok(api.GET("/shares/{id}/files/{path}", { params, headers: { range: "bytes=0-0" }, parseAs: "blob" }));
      Object.assign(document.createElement("a"), { href: url(path, { download: "true" }), download: "" }).click();
    };
    const isShared = (path: string) => this.share?.included.files.some((file) => file.path === path);
    const links: LinkedFiles = this.links.get(reply) ?? {
      open: (path) => (isShared(path) ? open(path).catch(toastError) : toastError(new Error(t("sharing.notIncluded")))),
      image: (path, alt) => (
        <FileImage {...{ path, alt }} url={url(path)} className="max-h-[28rem] rounded-xl border bg-paper" />
      ),
    };
    this.links.set(reply, links);
    return links;
  }

  override async reach() {
    return undefined;
  }

  override async loadEarlier() {
    const { chat } = this.store.getState();
    if (chat?.earlier == null) return;
    const page = { ...(await this.read(chat.earlier)), subagents: [] };
    if (this.store.getState().chat === chat) this.store.setState({ chat: withEarlier(chat, page) });
  }

  private read(last?: number) {
    return ok(api.GET("/shares/{id}", { params: { path: { id: this.id }, query: { last } } }));
  }
}
