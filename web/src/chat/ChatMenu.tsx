import { Archive, ArchiveRestore, FileJson, FileText, Pencil, Pin, PinOff, Share2, Trash2 } from "lucide-react";
import { type Api, api, ok, withId } from "@/api/client";
import { t } from "@/i18n";
import { isAt, navigate } from "@/lib/address";
import { ask } from "@/ui/ask";
import { MenuItem, MenuSeparator } from "@/ui/Menu";
import { useShell } from "@/ui/shell";
import { toast, toastError } from "@/ui/Toasts";
import { discardEdits } from "@/workspace/edits";
import { chatPath, editChat, exportUrl, refreshChats } from "./api";
import { discardDraft } from "./composer/drafts";

type Listed = Pick<Api["Chat"], "id" | "title" | "pinned" | "archived"> & { temporary?: boolean };

export function askDelete({ id, title }: Pick<Listed, "id" | "title">) {
  ask({
    title: t("chat.deleteTitle"),
    text: t("chat.deleteText", { title: title || t("shell.newChat") }),
    confirm: t("ui.delete"),
    danger: true,
    run: async () => {
      await ok(api.DELETE("/chats/{id}", withId(id)));
      if (isAt(chatPath(id))) navigate("/");
      discardDraft(id);
      discardEdits(id);
      await refreshChats();
    },
  });
}

export function ChatMenuItems({ chat }: { chat: Listed }) {
  const { id, title, pinned, archived } = chat;
  const rename = () =>
    ask({
      title: t("chat.renameTitle"),
      field: { label: t("chat.title"), defaultValue: title },
      confirm: t("ui.rename"),
      run: (typed) => editChat(id, { title: typed }),
    });
  const shelve = () => {
    const undo = { label: t("ui.undo"), run: () => editChat(id, { archived }).catch(toastError) };
    editChat(id, { archived: !archived }).then(
      () => toast(t(archived ? "chat.unarchived" : "chat.archived"), undo),
      toastError,
    );
  };
  return (
    <>
      {!chat.temporary && (
        <>
          <MenuItem icon={Share2} onClick={() => useShell.setState({ sharing: id, drawer: false })}>
            {t("chat.share")}
          </MenuItem>
          <MenuItem icon={Pencil} onClick={rename}>
            {t("ui.rename")}
          </MenuItem>
          <MenuItem icon={pinned ? PinOff : Pin} onClick={() => editChat(id, { pinned: !pinned }).catch(toastError)}>
            {t(pinned ? "chat.unpin" : "chat.pin")}
          </MenuItem>
          <MenuItem icon={archived ? ArchiveRestore : Archive} onClick={shelve}>
            {t(archived ? "chat.unarchive" : "chat.archive")}
          </MenuItem>
          <MenuSeparator />
        </>
      )}
      <MenuItem icon={FileText} download={exportUrl(id, "markdown")}>
        {t("chat.exportMarkdown")}
      </MenuItem>
      <MenuItem icon={FileJson} download={exportUrl(id, "json")}>
        {t("chat.exportJson")}
      </MenuItem>
      <MenuSeparator />
      <MenuItem icon={Trash2} danger onClick={() => askDelete(chat)}>
        {t("ui.delete")}
      </MenuItem>
    </>
  );
}
