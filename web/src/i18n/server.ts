/** The catalogue of the server's messages is large, so it is loaded when the first of them has to be shown. */

import { create } from "zustand";
import { language } from ".";

const useCatalogue = create<{ loaded?: typeof import("./catalogue") }>(() => ({}));

let loading: Promise<void> | undefined;

/** If it cannot be had, messages stay in the server's English. */
export function loadServerTexts(): Promise<void> {
  loading ??= import("./catalogue").then(
    (loaded) => useCatalogue.setState({ loaded }),
    () => {},
  );
  return loading;
}

/** Renders its component again once the catalogue has come. The app's root has it, and so must a `memo` beneath. */
export const useServerTexts = () => void useCatalogue();

/** A sentence of the server's that came inside a reply, such as why a test failed. */
export function fromServer(message: string): string {
  if (language === "en") return message;
  loadServerTexts();
  return useCatalogue.getState().loaded?.translate(message, language) ?? message;
}

export function fromProblem({
  detail,
  code = "",
  params = {},
}: {
  detail: string;
  code?: string;
  params?: Record<string, string>;
}): string {
  return useCatalogue.getState().loaded?.translateCode(code, params, language) ?? fromServer(detail);
}
