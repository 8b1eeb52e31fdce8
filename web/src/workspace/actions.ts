import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { baseName, freeName, joinPath, parentOf } from "@/lib/paths";
import { ask } from "@/ui/ask";
import { toast, toastError } from "@/ui/Toasts";
import { extract, makeFolder, move, namesIn, remove, revert } from "./api";
import { movingEdits } from "./edits";

/** Reports a change that is done, with the way to take it back. */
export function offerUndo(chat: string, title: string, changes: Api["Changes"]) {
  const run = () => revert(chat, { step: changes.before }).catch(toastError);
  toast(title, changes.after === changes.before ? undefined : { label: t("ui.undo"), run });
}

export function askNewFolder(chat: string, parent: string) {
  ask({
    title: t("workspace.newFolder"),
    field: { label: t("workspace.name") },
    confirm: t("workspace.create"),
    run: (name) => makeFolder(chat, joinPath(parent, name.trim())),
  });
}

export function askRename(chat: string, path: string) {
  ask({
    title: t("workspace.renameTitle", { name: baseName(path) }),
    field: { label: t("workspace.path"), hint: t("workspace.pathHint"), defaultValue: path },
    confirm: t("ui.rename"),
    run: (to) => to === path || movingEdits(chat, path, to.trim(), move),
  });
}

export function deleteEntry(chat: string, path: string) {
  const done = (changes: Api["Changes"]) =>
    offerUndo(chat, t("workspace.deletedFile", { name: baseName(path) }), changes);
  remove(chat, path).then(done, toastError);
}

/** Unpacks into a new folder beside the archive, so that nothing is overwritten. */
export async function extractBeside(chat: string, path: string) {
  const parent = parentOf(path);
  const folder = freeName(baseName(path).replace(/\.zip$/i, ""), await namesIn(chat, parent));
  const { changes, skipped } = await extract(chat, path, joinPath(parent, folder));
  const done = t("workspace.extracted", { count: changes.total, folder });
  const leftOut =
    skipped.length > 0 ? t("workspace.skipped", { names: skipped.slice(0, 10).join(", "), count: skipped.length }) : "";
  offerUndo(chat, `${done} ${leftOut}`.trim(), changes);
}
