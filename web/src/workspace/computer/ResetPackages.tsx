import { api, ok, withId } from "@/api/client";
import { t } from "@/i18n";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { refreshComputer } from "./api";

export function ResetPackages({ chat, onAsk }: { chat: string; onAsk: () => void }) {
  const askReset = () => {
    onAsk();
    ask({
      title: t("computer.resetTitle"),
      text: t("computer.resetText"),
      confirm: t("computer.reset"),
      danger: true,
      run: () => ok(api.DELETE("/chats/{id}/packages", withId(chat))).finally(() => refreshComputer(chat)),
    });
  };
  return <Button onClick={askReset}>{t("computer.reset")}</Button>;
}
