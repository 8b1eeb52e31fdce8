import { X } from "lucide-react";
import { create } from "zustand";
import { t } from "@/i18n";
import { joinPath } from "@/lib/paths";
import { randomId } from "@/lib/random";
import { ask } from "@/ui/ask";
import { IconButton } from "@/ui/Button";
import { Bar } from "@/ui/Feedback";
import { toastError } from "@/ui/Toasts";
import { namesIn } from "./api";
import type { Picked } from "./picked";
import { upload } from "./upload";

interface Batch {
  chat: string;
  path: string;
  position: number;
  count: number;
  share: number;
  cancel: () => void;
}

const useBatches = create<{ batches: Map<Picked[], Batch> }>(() => ({ batches: new Map() }));

function report(picked: Picked[], batch?: Batch) {
  const batches = new Map(useBatches.getState().batches);
  if (batch) batches.set(picked, batch);
  else batches.delete(picked);
  useBatches.setState({ batches });
}

async function send(chat: string, folder: string, picked: Picked[]) {
  const [controller, batch] = [new AbortController(), randomId()];
  const total = picked.reduce((sum, { file }) => sum + file.size, 1);
  let sent = 0;
  for (const [index, { path, file }] of picked.entries()) {
    const progress = (share: number) => {
      const cancel = () => controller.abort();
      report(picked, {
        chat,
        path,
        position: index + 1,
        count: picked.length,
        share: (sent + share * file.size) / total,
        cancel,
      });
    };
    progress(0);
    try {
      await upload(chat, batch, joinPath(folder, path), file, progress, controller.signal);
    } catch (error) {
      const values = { path, cause: (error as Error).message, done: index, total: picked.length };
      if (!controller.signal.aborted) toastError(new Error(t("workspace.uploadStopped", values)));
      break;
    }
    sent += file.size;
  }
  report(picked);
}

/** Uploads into a folder, asking first if that could replace something. */
export function uploadInto(chat: string, folder: string, picked: Picked[]) {
  namesIn(chat, folder).then((taken) => {
    const clashes = [...new Set(picked.map(({ path }) => path.split("/")[0] ?? ""))].filter((name) => taken.has(name));
    if (clashes.length === 0) return send(chat, folder, picked);
    ask({
      title: t("workspace.replaceTitle", { count: clashes.length, name: clashes[0] ?? "" }),
      text: t("workspace.replaceText"),
      confirm: t("workspace.replace"),
      run: () => void send(chat, folder, picked),
    });
  }, toastError);
}

export function UploadProgress({ chat }: { chat: string }) {
  const batches = [...useBatches((state) => state.batches).values()].filter((batch) => batch.chat === chat);
  return batches.map(({ path, position, count, share, cancel }, index) => (
    <div key={index} className="border-t pt-1.5 pr-2 pb-3 pl-4">
      <div className="flex items-center gap-2 text-sm">
        <span className="flex-1 truncate">{path}</span>
        <span className="text-faint tabular-nums">
          {position} / {count}
        </span>
        <IconButton small icon={X} label={t("workspace.cancelUpload")} onClick={cancel} />
      </div>
      <Bar label={t("workspace.uploading", { name: path })} share={share} />
    </div>
  ));
}
