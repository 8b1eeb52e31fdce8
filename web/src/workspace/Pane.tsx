import { useQuery } from "@tanstack/react-query";
import { FolderDown, FolderPlus, FolderUp, HardDrive, MoreHorizontal, SquareTerminal, Upload, X } from "lucide-react";
import { useState } from "react";
import { useSession } from "@/api/session";
import { t } from "@/i18n";
import { formatBytes, formatNumber } from "@/i18n/format";
import { IconButton } from "@/ui/Button";
import { Bar } from "@/ui/Feedback";
import { Menu, MenuItem } from "@/ui/Menu";
import { Segmented } from "@/ui/Segmented";
import { askNewFolder } from "./actions";
import { stateQuery, zipUrl } from "./api";
import { ComputerView } from "./ComputerView";
import { DropHint } from "./DropHint";
import { editedPaths, useEdits } from "./edits";
import { FileView } from "./FileView";
import { History } from "./History";
import { closePane, openPane, openView, usePane } from "./pane";
import { pickFiles, useDropZone } from "./picked";
import { Storage } from "./Storage";
import { Tree } from "./Tree";
import { UploadProgress, uploadInto } from "./Uploads";

export default function Pane({ chat, latest }: { chat: string; latest: number }) {
  const { path, at, view } = usePane();
  return (
    <>
      {path && <FileView key={`${at}/${path}`} chat={chat} path={path} at={at} latest={latest} />}
      {view && <ComputerView key={view} chat={chat} view={view} />}
      {/* Hidden rather than dropped, so that open folders stay open. */}
      <div hidden={!!(path || view)} className="flex min-h-0 flex-1 flex-col">
        <Browser chat={chat} />
      </div>
    </>
  );
}

function Browser({ chat }: { chat: string }) {
  const [tab, setTab] = useState<"files" | "history">("files");
  const [storage, setStorage] = useState(false);
  const mayRun = useSession().capabilities.includes("commands");
  const drop = useDropZone((picked) => uploadInto(chat, "", picked));
  const upload = (what: "files" | "folder") => pickFiles(what, (picked) => uploadInto(chat, "", picked));
  return (
    <div className="relative flex min-h-0 flex-1 flex-col" {...drop.handlers}>
      <div className="flex h-13 shrink-0 items-center gap-0.5 border-b px-3">
        <Segmented
          label={t("workspace.title")}
          value={tab}
          onChange={setTab}
          options={{ files: t("workspace.files"), history: t("workspace.history") }}
        />
        <span className="flex-1" />
        {mayRun && (
          <IconButton icon={SquareTerminal} label={t("terminal.title")} onClick={() => openView(chat, "terminal")} />
        )}
        <IconButton icon={Upload} label={t("workspace.uploadFiles")} onClick={() => upload("files")} />
        <Menu trigger={<IconButton icon={MoreHorizontal} label={t("workspace.actions")} />}>
          <MenuItem icon={FolderUp} onClick={() => upload("folder")}>
            {t("workspace.uploadFolder")}
          </MenuItem>
          <MenuItem icon={FolderPlus} onClick={() => askNewFolder(chat, "")}>
            {t("workspace.newFolder")}
          </MenuItem>
          <MenuItem icon={FolderDown} download={zipUrl(chat, "")}>
            {t("workspace.downloadAll")}
          </MenuItem>
          <MenuItem icon={HardDrive} onClick={() => setStorage(true)}>
            {t("workspace.storage")}
          </MenuItem>
        </Menu>
        <IconButton icon={X} label={t("workspace.close")} onClick={closePane} />
      </div>
      <div className="flex min-h-0 flex-1 flex-col overflow-y-auto p-2">
        {tab === "files" ? <Tree chat={chat} /> : <History chat={chat} />}
      </div>
      <UnsavedEdits chat={chat} />
      <UploadProgress chat={chat} />
      <Quota chat={chat} />
      {storage && <Storage onClose={() => setStorage(false)} />}
      {drop.over && <DropHint>{t("workspace.dropHere")}</DropHint>}
    </div>
  );
}

/** The way back to an edit whose file was deleted or renamed by someone else. */
function UnsavedEdits({ chat }: { chat: string }) {
  return editedPaths(useEdits(), chat).map((path) => (
    <button
      key={path}
      type="button"
      onClick={() => openPane(chat, path)}
      className="truncate border-t px-4 py-2 text-left text-sm text-warn hover:bg-hover"
    >
      {t("workspace.unsavedIn", { path })}
    </button>
  ));
}

function Quota({ chat }: { chat: string }) {
  const quota = useQuery(stateQuery(chat)).data?.quota;
  if (!quota) return null;
  const share = Math.max(quota.bytes / quota.max_bytes, quota.entries / quota.max_entries);
  return (
    <div className="flex flex-col gap-2 border-t px-4 py-3 text-faint text-xs">
      <div className="flex justify-between">
        <span>{t("workspace.bytesUsed", { used: formatBytes(quota.bytes), max: formatBytes(quota.max_bytes) })}</span>
        <span>
          {t("workspace.entriesUsed", { used: formatNumber(quota.entries), max: formatNumber(quota.max_entries) })}
        </span>
      </div>
      <Bar label={t("workspace.quota")} share={share} warn={share > 0.9} />
    </div>
  );
}
