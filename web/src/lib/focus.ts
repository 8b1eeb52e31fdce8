import { hasTouchKeyboard } from "./keys";

/** Not on a touch screen, where it would raise the keyboard unasked. */
export function focusComposer() {
  const composer = document.getElementById("composer") as HTMLTextAreaElement | null;
  if (!composer || hasTouchKeyboard() || document.activeElement === composer) return;
  composer.focus();
  composer.setSelectionRange(composer.value.length, composer.value.length);
}

/** When what had the focus leaves the page and nothing takes it, the composer does. */
export function catchLostFocus() {
  let focused: Element | undefined;
  addEventListener("focusin", ({ target }) => {
    focused = target as Element;
  });
  new MutationObserver(() => {
    if (!focused || focused.isConnected) return;
    focused = undefined;
    // A dialog gives the focus back by itself, and an element that has just appeared may ask for it.
    requestAnimationFrame(() => {
      const isLost = document.activeElement === document.body && !document.querySelector("[role=dialog]");
      if (isLost && getSelection()?.type !== "Range") focusComposer();
    });
  }).observe(document.body, { childList: true, subtree: true });
}
