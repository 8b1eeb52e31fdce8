import { create } from "zustand";

interface Pane {
  /** The chat whose workspace is on show, if any is. */
  chat?: string;
  /** The open file. Without one, the pane lists them all. */
  path?: string;
}

export const usePane = create<Pane>(() => ({}));
export const openPane = (chat: string, path?: string) => usePane.setState({ chat, path });
export const closePane = () => usePane.setState({ chat: undefined, path: undefined });
