import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { Exact } from "@/ui/Exact";
import { iconOf } from "@/workspace/kinds";

/** What readers get. */
export function Included({ messages, images, files }: Api["Included"]) {
  const counts = [
    t("sharing.messages", { count: messages }),
    images > 0 && t("sharing.images", { count: images }),
    t(files.length > 0 ? "sharing.files" : "sharing.noFiles", { count: files.length }),
  ];
  return (
    <div className="rounded-xl border bg-sunken px-3.5 py-2.5">
      <p className="font-medium">{counts.filter(Boolean).join(" · ")}</p>
      {files.length > 0 && (
        <ul aria-label={t("sharing.linked")} tabIndex={0} className="mt-1 max-h-36 overflow-y-auto text-sm">
          {files.map(({ path, size, differs }, index) => {
            const Icon = iconOf(path);
            return (
              <li key={index} className="flex items-center gap-2 py-0.5">
                <Icon className="text-faint" />
                <span className="wrap-anywhere min-w-0 flex-1">
                  <Exact>{path}</Exact>
                </span>
                {differs && <span className="text-warn">{t(`sharing.${differs}`)}</span>}
                <span className="text-faint">{formatBytes(size)}</span>
              </li>
            );
          })}
        </ul>
      )}
    </div>
  );
}
