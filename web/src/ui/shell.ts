import { create } from "zustand";

interface ShellState {
  /** The sidebar, on a narrow screen. */
  drawer: boolean;
  searching: boolean;
  shortcuts: boolean;
  title?: string;
}

export const useShell = create<ShellState>(() => ({ drawer: false, searching: false, shortcuts: false }));
