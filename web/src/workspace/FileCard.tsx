import { Download } from "lucide-react";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { baseName, extensionOf } from "@/lib/paths";
import { Exact } from "@/ui/Exact";
import { downloadUrl } from "./api";
import type { FileProps } from "./FileView";
import { iconOf } from "./kinds";
import { openPane } from "./pane";

export function FileCard({ chat, path, at, size }: FileProps & { size: number }) {
  const Icon = iconOf(path);
  const name = baseName(path);
  return (
    <div className="card flex min-w-0 items-center pr-2 transition-colors hover:border-line-strong">
      <button
        type="button"
        title={path}
        onClick={() => openPane(chat, path, at)}
        className="flex min-w-0 flex-1 items-center gap-3 rounded-xl p-2 text-left"
      >
        <span className="flex size-9 shrink-0 items-center justify-center rounded-lg bg-accent-wash text-accent">
          <Icon className="size-[18px]" />
        </span>
        <span className="min-w-0">
          <span className="block truncate font-medium leading-5">
            <Exact>{name}</Exact>
          </span>
          <span className="block truncate text-faint text-xs">
            {[extensionOf(path).toUpperCase(), formatBytes(size)].filter(Boolean).join(" · ")}
          </span>
        </span>
      </button>
      <DownloadLink chat={chat} path={path} at={at} />
    </div>
  );
}

export function DownloadLink({ chat, path, at }: FileProps) {
  const name = baseName(path);
  return (
    <a
      href={downloadUrl(chat, path, at)}
      download={name}
      aria-label={t("workspace.downloadFile", { name })}
      title={t("ui.download")}
      className="flex pointer-coarse:size-10 size-8 shrink-0 items-center justify-center rounded-lg text-soft hover:bg-hover hover:text-ink"
    >
      <Download />
    </a>
  );
}
