import { type KeyboardEvent as ReactKeyboardEvent, useEffectEvent, useLayoutEffect } from "react";

const apple = /Mac|iPhone|iPad/.test(navigator.userAgent);
export const modifier = apple ? "⌘" : "Ctrl";

/** Safari ends the composition before the key event, and leaves only the 229. */
export const isComposing = (event: ReactKeyboardEvent) => event.nativeEvent.isComposing || event.keyCode === 229;

/** Runs `action` on Ctrl (or ⌘) with `key`, such as "k" or "shift+o", wherever the focus is. */
export function useShortcut(key: string, action: () => void, enabled = true) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || event.repeat || event.defaultPrevented) return;
    if (`${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}` !== key) return;
    event.preventDefault();
    action();
  });
  useLayoutEffect(() => {
    if (!enabled) return;
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [enabled]);
}

export const hasTouchKeyboard = () => matchMedia("(pointer: coarse)").matches;

/** Enter sends, except on a touch keyboard, which has no Shift+Enter for a new line. */
export const sends = (event: ReactKeyboardEvent) =>
  event.key === "Enter" &&
  !event.shiftKey &&
  !isComposing(event) &&
  (event.ctrlKey || event.metaKey || !hasTouchKeyboard());
