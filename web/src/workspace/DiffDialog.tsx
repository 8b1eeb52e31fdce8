import { useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatBytes } from "@/lib/format";
import { Dialog } from "@/ui/Dialog";
import { Exact } from "@/ui/Exact";
import { Badge, Loaded } from "@/ui/Feedback";
import { Fold } from "@/ui/Fold";
import { diffQuery } from "./api";

const MAX_LINES = 3000;
const OPEN_AT_FIRST = 3;
const kindTones = { added: "good", modified: "neutral", deleted: "bad" } as const;

interface DiffDialogProps {
  chat: string;
  changes: Api["Changes"];
  onClose: () => void;
}

export default function DiffDialog({ chat, changes, onClose }: DiffDialogProps) {
  const unlisted = changes.total - changes.files.length;
  return (
    <Dialog width="lg" title={t("turn.filesChanged", { count: changes.total })} onClose={onClose}>
      <div className="flex flex-col gap-2">
        {changes.files.map((file, index) => (
          <div key={file.path} className="overflow-hidden rounded-xl border">
            <Fold
              open={index < OPEN_AT_FIRST}
              className="w-full rounded-none bg-sunken px-3.5 py-2"
              summary={
                <>
                  <span className="truncate font-medium">
                    <Exact>{file.path}</Exact>
                  </span>
                  <Badge tone={kindTones[file.kind]}>{t(`workspace.${file.kind}`)}</Badge>
                  <span className="ml-auto shrink-0 text-faint text-xs">{formatBytes(file.size)}</span>
                </>
              }
            >
              <FileDiff chat={chat} path={file.path} changes={changes} />
            </Fold>
          </div>
        ))}
        {unlisted > 0 && <p className="text-faint">{t("workspace.andMore", { count: unlisted })}</p>}
      </div>
    </Dialog>
  );
}

function FileDiff({ chat, path, changes }: { chat: string; path: string; changes: Api["Changes"] }) {
  const query = useQuery(diffQuery(chat, path, changes));
  return (
    <Loaded query={query}>
      {({ unified }) =>
        unified ? (
          <Hunks unified={unified} />
        ) : (
          <p className="border-t px-3.5 py-3 text-faint">
            {t(unified === "" ? "workspace.sameText" : "workspace.noDiff")}
          </p>
        )
      }
    </Loaded>
  );
}

/** `exact` is for text that must be judged: all of it is shown, invisible characters too. */
export function Hunks({ unified, exact }: { unified: string; exact?: boolean }) {
  const lines = unified.replace(/\n$/, "").split("\n");
  let [before, after] = [0, 0];
  const rows = lines.slice(0, exact ? undefined : MAX_LINES).map((line, index) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (hunk || line.startsWith("\\")) {
      return (
        index > 0 && (
          <div key={index} className="bg-sunken pl-24 text-faint">
            {hunk ? "⋯" : line}
          </div>
        )
      );
    }
    const sign = line.charAt(0);
    return (
      <div key={index} className={clsx("flex", sign === "+" && "bg-good-wash", sign === "-" && "bg-bad-wash")}>
        <span className="w-10 shrink-0 select-none text-right text-faint max-sm:hidden">
          {sign !== "+" && before++}
        </span>
        <span className="w-10 shrink-0 select-none text-right text-faint">{sign !== "-" && after++}</span>
        <span className={clsx("w-7 shrink-0 select-none text-center", sign === "+" ? "text-good" : "text-bad")}>
          {sign}
        </span>
        <span className="wrap-anywhere whitespace-pre-wrap pr-3">
          {exact ? <Exact>{line.slice(1)}</Exact> : line.slice(1)}
        </span>
      </div>
    );
  });
  return (
    <div className="border-t font-mono text-xs leading-5">
      {rows}
      {lines.length > rows.length && (
        <p className="px-3.5 py-2 font-sans text-faint">
          {t("workspace.moreLines", { count: lines.length - MAX_LINES })}
        </p>
      )}
    </div>
  );
}
