import { type DragEvent, useState } from "react";

/** A file from the person's computer, with its path beneath whatever they picked or dropped. */
export interface Picked {
  path: string;
  file: File;
}

/** A file that the server has already, in another chat or a project. */
export interface StoredFile {
  size: number;
  copyTo: (chat: string, path: string, batch: string) => Promise<unknown>;
}

export const fromFiles = (files: Iterable<File>): Picked[] =>
  [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

export function pickFiles(what: "file" | "files" | "folder", onPicked: (picked: Picked[]) => void) {
  const input = Object.assign(document.createElement("input"), {
    type: "file",
    multiple: what !== "file",
    hidden: true,
    webkitdirectory: what === "folder",
  });
  input.onchange = input.oncancel = () => {
    if (input.files?.length) onPicked(fromFiles(input.files));
    input.remove();
  };
  // Safari forgets a chooser that is not in the document.
  document.body.append(input);
  input.click();
}

async function walk(entry: FileSystemEntry): Promise<Picked[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const picked: Picked[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return picked;
    for (const child of batch) picked.push(...(await walk(child)));
  }
}

async function dropped(transfer: DataTransfer): Promise<Picked[]> {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return fromFiles(transfer.files);
  return (await Promise.all(entries.map(walk))).flat();
}

/** Makes an element accept dropped files and folders. */
export function useDropZone(onPicked: (picked: Picked[]) => void) {
  const [over, setOver] = useState(false);
  const claim = (event: DragEvent, hovering: boolean) => {
    if (!event.dataTransfer.types.includes("Files")) return false;
    event.preventDefault();
    event.stopPropagation();
    setOver(hovering);
    return true;
  };
  const handlers = {
    onDragOver: (event: DragEvent) => claim(event, true),
    onDragLeave: (event: DragEvent) => claim(event, event.currentTarget.contains(event.relatedTarget as Node)),
    onDrop: (event: DragEvent) => claim(event, false) && dropped(event.dataTransfer).then(onPicked),
  };
  return { over, handlers };
}
