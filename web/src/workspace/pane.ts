import { create } from "zustand";

/** The terminal, or the preview of a port. */
export type View = "terminal" | number;

interface Pane {
  /** The chat whose workspace is on show, if any is. */
  chat?: string;
  /** The open file. Without one, the pane lists them all. */
  path?: string;
  /** Shows it as it was at this checkpoint. */
  at?: number;
  /** Takes the place of the files. */
  view?: View;
}

export const usePane = create<Pane>(() => ({}));

const CLOSED: Pane = { chat: undefined, path: undefined, at: undefined, view: undefined };

// An open pane has an entry of its own in the browser's history, so that Back closes it and stays in the chat.

/** While the entry of a pane that was closed is being taken back, which the browser does in its own time. */
let leaving = false;

function record() {
  const pane = usePane.getState();
  if (!leaving && pane.chat) history[history.state?.pane ? "replaceState" : "pushState"]({ pane }, "");
}

export function openPane(chat: string, path?: string, at?: number) {
  usePane.setState({ ...CLOSED, chat, path, at });
  record();
}

export function openView(chat: string, view: View) {
  usePane.setState({ ...CLOSED, chat, view });
  record();
}

export function closePane() {
  usePane.setState(CLOSED);
  if (leaving || !history.state?.pane) return;
  leaving = true;
  // `history.back` would instead undo a step that a preview's frame has taken.
  ((window as { navigation?: { back(): unknown } }).navigation ?? history).back();
}

function follow() {
  if (!leaving) return usePane.setState(history.state?.pane ?? CLOSED);
  leaving = false;
  record();
}

// The router announces each pushState as an event.
for (const type of ["popstate", "pushState"]) addEventListener(type, follow);
if (history.state?.pane) history.replaceState(null, "");
