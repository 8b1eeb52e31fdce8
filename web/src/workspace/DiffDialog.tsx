import { useQuery } from "@tanstack/react-query";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { Dialog } from "@/ui/Dialog";
import { Exact } from "@/ui/Exact";
import { Badge, Loaded } from "@/ui/Feedback";
import { Fold } from "@/ui/Fold";
import { diffQuery } from "./api";
import { Hunks } from "./Hunks";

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
