import { t } from "@/i18n";
import { dismissWait, toastWait } from "@/ui/Toasts";
import { type Api, api } from "./client";

const ASK_EVERY_MS = 1500;

function cause({ behind_commands, file }: Api["Waiting"], changing?: string) {
  if (changing && behind_commands.includes(changing)) return t("ui.waitingForCommand");
  if (!file) return undefined;
  return file.waiting_for === "site" ? t("ui.waitingInLine", { position: file.position }) : t("ui.waitingForOwnFiles");
}

/** Shows what the server waits for, until the result is called. `changing` names a chat whose files are to change. */
export function explainWait(changing?: string) {
  let over = false;
  const timer = setInterval(async () => {
    // The request that waits reports its own failure.
    const waiting = await api.GET("/me/waiting").catch(() => undefined);
    const said = !over && waiting?.data && cause(waiting.data, changing);
    if (said) toastWait(said);
  }, ASK_EVERY_MS);
  return () => {
    over = true;
    clearInterval(timer);
    dismissWait();
  };
}

export const explained = <T>(request: Promise<T>, changing?: string) => request.finally(explainWait(changing));
