import { create } from "zustand";
import { currentVersion } from "./api";

export interface Edit {
  content: string;
  /** The version that the person began from. */
  version: string;
}

/** Unsaved edits outlive the view, so that looking at another file loses nothing. */
export const useEdits = create<Record<string, Edit | undefined>>(() => ({}));

addEventListener("beforeunload", (event) => Object.values(useEdits.getState()).some(Boolean) && event.preventDefault());

export const editKey = (chat: string, path: string) => `${chat}/${path}`;

/** The paths in this chat that have unsaved edits. */
export function editedPaths(edits: Record<string, Edit | undefined>, chat: string) {
  const prefix = editKey(chat, "");
  return Object.keys(edits)
    .filter((key) => edits[key] && key.startsWith(prefix))
    .map((key) => key.slice(prefix.length));
}

type Move = (chat: string, from: string, to: string) => Promise<unknown>;

/** Unsaved edits follow their file. A move gives it a new version, which is no conflict. */
export async function movingEdits(chat: string, from: string, to: string, move: Move) {
  const paths = editedPaths(useEdits.getState(), chat).filter((path) => `${path}/`.startsWith(`${from}/`));
  const versionOf = (path: string) => currentVersion(chat, path).catch(() => undefined);
  const before = await Promise.all(paths.map(versionOf));
  await move(chat, from, to);
  for (const [index, path] of paths.entries()) {
    const [edit, moved] = [useEdits.getState()[editKey(chat, path)], to + path.slice(from.length)];
    const version = (edit?.version === before[index] && (await versionOf(moved))) || edit?.version || "";
    useEdits.setState({ [editKey(chat, path)]: undefined, [editKey(chat, moved)]: edit && { ...edit, version } });
  }
}

export function discardEdits(chat: string) {
  const others = Object.entries(useEdits.getState()).filter(([key]) => !key.startsWith(editKey(chat, "")));
  useEdits.setState(Object.fromEntries(others), true);
}
