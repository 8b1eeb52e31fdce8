import { create } from "zustand";

interface ShellState {
  /** The sidebar, on a narrow screen. */
  drawer: boolean;
  searching: boolean;
  /** The chat whose shares are on show. */
  sharing?: string;
  shortcuts: boolean;
  title?: string;
}

export const useShell = create<ShellState>(() => ({ drawer: false, searching: false, shortcuts: false }));
