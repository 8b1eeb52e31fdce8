import { useSyncExternalStore } from "react";
import { create } from "zustand";
import { persist } from "zustand/middleware";

export type Theme = "system" | "light" | "dark";
export type Language = "en" | "zh";

/** What belongs to this browser rather than to the account. */
interface Preferences {
  theme: Theme;
  language?: Language;
  sidebar: boolean;
  notify: boolean;
  lastModel?: string;
  /** The announcement that was last dismissed. */
  dismissed?: string;
}

export const usePreferences = create<Preferences>()(
  persist((): Preferences => ({ theme: "system", sidebar: true, notify: false }), { name: "bulkhead.preferences" }),
);

export function applyTheme() {
  const apply = () => {
    document.documentElement.dataset.theme = usePreferences.getState().theme;
  };
  apply();
  usePreferences.subscribe(apply);
}

function mediaHook(query: string) {
  const subscribe = (notify: () => void) => {
    const list = matchMedia(query);
    list.addEventListener("change", notify);
    return () => list.removeEventListener("change", notify);
  };
  return () => useSyncExternalStore(subscribe, () => matchMedia(query).matches);
}

/** Room for the sidebar beside the page. */
export const useWide = mediaHook("(min-width: 48rem)");
/** Room for the workspace pane beside the chat. */
export const useVeryWide = mediaHook("(min-width: 75rem)");
const useSystemDark = mediaHook("(prefers-color-scheme: dark)");

export function useDark() {
  const theme = usePreferences((preferences) => preferences.theme);
  const systemDark = useSystemDark();
  return theme === "system" ? systemDark : theme === "dark";
}
