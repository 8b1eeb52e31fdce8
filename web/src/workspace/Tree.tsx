import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import {
  ChevronRight,
  Download,
  Folder,
  FolderDown,
  FolderOpen,
  FolderPlus,
  Link2,
  MoreHorizontal,
  PackageOpen,
  Pencil,
  Trash2,
  Upload,
} from "lucide-react";
import { memo, useDeferredValue, useState } from "react";
import type { Api } from "@/api/client";
import { locale, t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { baseName, extensionOf } from "@/lib/paths";
import { IconButton, Spinner } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Empty, Loaded, More } from "@/ui/Feedback";
import { Menu, MenuItem, MenuSeparator } from "@/ui/Menu";
import { askNewFolder, askRename, deleteEntry, extractBeside } from "./actions";
import { downloadUrl, folderQuery, zipUrl } from "./api";
import { iconOf } from "./kinds";
import { openPane } from "./pane";
import { pickFiles } from "./picked";
import { uploadInto } from "./Uploads";

/** New rows beyond these are drawn without holding up the page. */
const ROWS_AT_ONCE = 100;
const byName = new Intl.Collator(locale, { numeric: true });

export function Tree({ chat, folder = "" }: { chat: string; folder?: string }) {
  const query = useInfiniteQuery(folderQuery(chat, folder));
  const drawn = useDeferredValue(query.data?.pages.reduce((sum, page) => sum + page.items.length, 0) ?? 0, 0);
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const entries = pages
          .flatMap((page) => page.items)
          .sort((a, b) => Number(b.folder) - Number(a.folder) || byName.compare(a.path, b.path));
        if (entries.length === 0 && folder)
          return <p className="py-1 pl-8 text-faint text-sm">{t("workspace.emptyFolder")}</p>;
        if (entries.length === 0)
          return <Empty icon={FolderOpen} title={t("workspace.empty")} text={t("workspace.emptyText")} />;
        return (
          <ul>
            {entries.slice(0, drawn + ROWS_AT_ONCE).map((entry) => (
              <Entry key={entry.path} chat={chat} {...entry} />
            ))}
            {query.hasNextPage && (
              <li>
                <More query={query} />
              </li>
            )}
          </ul>
        );
      }}
    </Loaded>
  );
}

/** It takes plain values, so that a change to one file in a thousand draws one row again. */
const Entry = memo(function Entry({
  chat,
  path,
  folder,
  size,
  link,
  rebuildable,
}: { chat: string } & Api["FileEntry"]) {
  const [open, setOpen] = useState(false);
  const extraction = useMutation({ mutationFn: () => extractBeside(chat, path) });
  const Icon = link ? Link2 : folder ? Folder : iconOf(path);
  const name = baseName(path);
  return (
    <li>
      <div className="group flex items-center rounded-lg pr-1 hover:bg-hover">
        <button
          type="button"
          aria-expanded={folder ? open : undefined}
          onClick={() => (folder ? setOpen(!open) : openPane(chat, path))}
          className="flex h-8 pointer-coarse:h-10 min-w-0 flex-1 items-center gap-2 rounded-lg px-2 text-left"
        >
          {extraction.isPending ? <Spinner /> : <Icon className={folder ? "text-accent" : "text-faint"} />}
          <span className="truncate">
            <Exact>{name}</Exact>
          </span>
          {folder ? (
            <ChevronRight className={clsx("size-3.5 text-faint transition-transform", open && "rotate-90")} />
          ) : (
            <span className="ml-auto max-w-1/2 shrink-0 truncate text-faint text-xs tabular-nums">
              {link ? <Exact>{`→ ${link}`}</Exact> : formatBytes(size)}
            </span>
          )}
        </button>
        <Menu
          trigger={<IconButton small icon={MoreHorizontal} label={t("ui.actionsFor", { name })} className="on-hover" />}
        >
          {link || rebuildable ? null : folder ? (
            <>
              <MenuItem icon={Upload} onClick={() => pickFiles("files", (picked) => uploadInto(chat, path, picked))}>
                {t("workspace.uploadHere")}
              </MenuItem>
              <MenuItem icon={FolderPlus} onClick={() => askNewFolder(chat, path)}>
                {t("workspace.newFolder")}
              </MenuItem>
              <MenuItem icon={FolderDown} download={zipUrl(chat, path)}>
                {t("workspace.downloadZip")}
              </MenuItem>
            </>
          ) : (
            <MenuItem icon={Download} download={downloadUrl(chat, path)}>
              {t("ui.download")}
            </MenuItem>
          )}
          {!folder && !link && extensionOf(path) === "zip" && (
            <MenuItem icon={PackageOpen} onClick={() => extraction.mutate()}>
              {t("workspace.extract")}
            </MenuItem>
          )}
          {!rebuildable && (
            <>
              <MenuItem icon={Pencil} onClick={() => askRename(chat, path)}>
                {t("workspace.renameOrMove")}
              </MenuItem>
              <MenuSeparator />
            </>
          )}
          <MenuItem icon={Trash2} danger onClick={() => deleteEntry(chat, path)}>
            {t("ui.delete")}
          </MenuItem>
        </Menu>
      </div>
      {open && (
        <div className="ml-4 border-l pl-1">
          {rebuildable ? (
            <p className="px-2 py-1 text-faint text-sm">{t("workspace.rebuildable", { size: formatBytes(size) })}</p>
          ) : (
            <Tree chat={chat} folder={path} />
          )}
        </div>
      )}
    </li>
  );
});
