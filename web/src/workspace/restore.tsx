import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { ask } from "@/ui/ask";
import { Exact } from "@/ui/Exact";
import { Badge } from "@/ui/Feedback";
import { offerUndo } from "./actions";
import { changesOfRestoring, restore } from "./api";

const WORST_FIRST = ["deleted", "modified", "added"] as const;
const tones = { deleted: "bad", modified: "neutral", added: "good" } as const;

/** Shows what restoring the whole workspace removes, and then does it. Tells whether it was done. */
export async function askRestore(chat: string, checkpoint: number) {
  const changes = await changesOfRestoring(chat, checkpoint);
  let restored = false;
  const run = async () => {
    offerUndo(chat, t("workspace.restored"), await restore(chat, checkpoint, changes.before));
    restored = true;
  };
  if (changes.total === 0) await run();
  else {
    const [title, text, confirm] = [t("workspace.restoreTitle"), t("workspace.restoreText"), t("workspace.restore")];
    await new Promise<void>((onClose) => ask({ title, text, details: <Losses {...changes} />, confirm, run, onClose }));
  }
  return restored;
}

function Losses({ files, total }: Api["Changes"]) {
  return (
    <ul tabIndex={0} className="flex max-h-64 flex-col gap-1.5 overflow-y-auto rounded-xl border px-3.5 py-3">
      {WORST_FIRST.flatMap((kind) => files.filter((file) => file.kind === kind)).map(({ path, kind }) => (
        <li key={path} className="flex items-center justify-between gap-3">
          <span className="truncate">
            <Exact>{path}</Exact>
          </span>
          <Badge tone={tones[kind]}>{t(`workspace.restoring_${kind}`)}</Badge>
        </li>
      ))}
      {total > files.length && (
        <li className="text-faint">{t("workspace.andMore", { count: total - files.length })}</li>
      )}
    </ul>
  );
}
