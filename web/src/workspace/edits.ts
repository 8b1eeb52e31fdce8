import { create } from "zustand";

export interface Edit {
  content: string;
  /** The version that the person began from. */
  version: string;
}

/** Unsaved edits outlive the view, so that looking at another file loses nothing. */
export const useEdits = create<Record<string, Edit | undefined>>(() => ({}));

addEventListener("beforeunload", (event) => Object.values(useEdits.getState()).some(Boolean) && event.preventDefault());

export const editKey = (chat: string, path: string) => `${chat}/${path}`;

export function discardEdits(chat: string) {
  const others = Object.entries(useEdits.getState()).filter(([key]) => !key.startsWith(editKey(chat, "")));
  useEdits.setState(Object.fromEntries(others), true);
}
