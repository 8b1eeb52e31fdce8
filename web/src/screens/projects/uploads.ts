import { useState } from "react";
import type { Api } from "@/api/client";
import { documentUrl, type Project, refreshProjects } from "@/api/projects";
import { t } from "@/i18n";
import { extensionOf } from "@/lib/paths";
import { ask } from "@/ui/ask";
import type { Picked } from "@/workspace/picked";
import { uploadTo } from "@/workspace/upload";

/** What operating systems and tools leave in a folder. */
const LITTER = /\/(__MACOSX|\.DS_Store|Thumbs\.db|\.git|__pycache__)(\/|$)/;
const MAX_REFRESHES = 20;

interface Batch {
  sent: number;
  total: number;
  name: string;
  /** Of the file on its way. */
  share: number;
}

export interface Note {
  name: string;
  text: string;
  failed: boolean;
}

/** A zip becomes a folder of its name. */
const folderOf = (path: string) => (extensionOf(path) === "zip" ? path.slice(0, -".zip".length) : undefined);

export function useUploads({ id, documents, max_document_bytes }: Project) {
  const [batch, setBatch] = useState<Batch>();
  const [notes, setNotes] = useState<Note[]>([]);
  const note = (note: Note) => setNotes((notes) => [...notes.filter(({ name }) => name !== note.name), note]);

  const send = async ({ path: name, file }: Picked) => {
    const folder = folderOf(name);
    const url = folder ? documentUrl(id, folder, "archives") : documentUrl(id, name);
    const show = (share: number) => setBatch((batch) => batch && { ...batch, name, share });
    try {
      const answer = await uploadTo(url, file, () => max_document_bytes, show);
      const skipped = folder ? (answer as Api["UnpackedArchive"]).skipped : [];
      const text = t("projects.skipped", { count: skipped.length, names: skipped.slice(0, 10).join(", ") });
      if (skipped.length > 0) note({ name, text, failed: false });
    } catch (error) {
      note({ name, text: (error as Error).message, failed: true });
    }
    setBatch((batch) =>
      batch && batch.sent + 1 < batch.total ? { ...batch, sent: batch.sent + 1, share: 0 } : undefined,
    );
  };

  const add = (picked: Picked[]) => {
    const files = picked.filter(({ path }) => !LITTER.test(path));
    const paths = new Set(files.map(({ path }) => path));
    const run = () => {
      setNotes((notes) => notes.filter(({ name }) => !paths.has(name)));
      setBatch((batch) => ({
        sent: 0,
        name: files[0]?.path ?? "",
        share: 0,
        ...batch,
        total: (batch?.total ?? 0) + files.length,
      }));
      const sent = files.map(send);
      // The list grows as they arrive, but is not fetched for each of hundreds.
      const every = Math.ceil(sent.length / MAX_REFRESHES);
      for (const done of sent.filter((_, index) => (sent.length - 1 - index) % every === 0))
        void done.then(refreshProjects);
    };
    const folders = [...paths].flatMap((path) => folderOf(path) ?? []);
    const taken = documents
      .map(({ name }) => name)
      .filter((name) => paths.has(name) || folders.some((it) => name.startsWith(`${it}/`)));
    if (files.length === 0) return;
    if (taken.length === 0) return run();
    const title =
      folders.length > 0 ? t("projects.replaceFromZip") : t("projects.replaceTitle", { count: taken.length });
    ask({ title, text: taken.slice(0, 10).join(", "), confirm: t("projects.replace"), run });
  };
  const dismiss = () => setNotes([]);
  return { batch, notes, add, dismiss };
}
