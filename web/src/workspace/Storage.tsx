import { useQuery } from "@tanstack/react-query";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Bar, Loaded } from "@/ui/Feedback";
import { freeVersions, storageQuery } from "./api";

/** Where the person's quota has gone, with the way to get it back. */
export function Storage({ onClose }: { onClose: () => void }) {
  return (
    <Dialog width="md" title={t("workspace.storage")} description={t("workspace.storageText")} onClose={onClose}>
      <Loaded query={useQuery(storageQuery)}>
        {({ bytes, max_bytes, chats }) => (
          <div className="flex flex-col gap-2">
            <p className="text-faint text-xs">
              {t("workspace.bytesUsed", { used: formatBytes(bytes), max: formatBytes(max_bytes) })}
            </p>
            <Bar label={t("workspace.quota")} share={bytes / max_bytes} warn={bytes / max_bytes > 0.9} />
            <ul className="divide-y">
              {chats.map((chat) => (
                <Row key={chat.id} {...chat} />
              ))}
            </ul>
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

function Row({ id, title, file_bytes, kept_bytes, checkpoint }: Api["ChatStorage"]) {
  const sizes = { files: formatBytes(file_bytes), kept: formatBytes(kept_bytes) };
  const name = title || t("workspace.untitled");
  const free = () =>
    ask({
      title: t("workspace.freeTitle", { name }),
      text: t("workspace.freeText", sizes),
      confirm: t("workspace.freeConfirm"),
      danger: true,
      run: () => freeVersions(id, checkpoint),
    });
  return (
    <li className="flex items-center gap-3 py-2.5">
      <div className="min-w-0 flex-1">
        <p className="truncate font-medium">{name}</p>
        <p className="text-faint text-xs">{t("workspace.storageSizes", sizes)}</p>
      </div>
      <Button size="sm" onClick={free}>
        {t("workspace.free")}
      </Button>
    </li>
  );
}
