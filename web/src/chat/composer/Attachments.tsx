import clsx from "clsx";
import { X } from "lucide-react";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { IconButton } from "@/ui/Button";
import { Bar } from "@/ui/Feedback";
import { iconOf } from "@/workspace/kinds";
import { type Attachment, detach } from "./drafts";

export function Attachments({ draft, attachments }: { draft: string; attachments: Attachment[] }) {
  if (attachments.length === 0) return null;
  return (
    <ul aria-label={t("composer.attachments")} className="flex max-h-40 flex-wrap gap-2 overflow-y-auto px-3 pt-3">
      {attachments.map((attachment) => {
        const { path, size, share, error } = attachment;
        const Icon = iconOf(path);
        return (
          <li
            key={path}
            className={clsx(
              "flex items-center gap-2.5 rounded-xl py-1.5 pr-1 pl-3",
              error ? "w-full bg-bad-wash" : "w-52 bg-hover",
            )}
          >
            <Icon className={error ? "text-bad" : "text-accent"} />
            <div className="min-w-0 flex-1">
              <p className="truncate font-medium text-sm">{path}</p>
              {share === undefined ? (
                <p role={error ? "alert" : undefined} className={clsx("text-xs", error ? "text-bad" : "text-faint")}>
                  {error ?? formatBytes(size)}
                </p>
              ) : (
                <div className="py-1.5">
                  <Bar label={t("workspace.uploading", { name: path })} share={share} />
                </div>
              )}
            </div>
            <IconButton
              small
              icon={X}
              label={t("composer.remove", { path })}
              onClick={() => detach(draft, attachment)}
            />
          </li>
        );
      })}
    </ul>
  );
}
