import { useQuery } from "@tanstack/react-query";
import { AppWindow } from "lucide-react";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { computerQuery } from "../computer/api";
import { openView } from "../pane";

const MAX_OFFERED = 6;

/** Offers a preview of each port that something listens on. */
export function Ports({ chat }: { chat: string }) {
  const ports = useQuery(computerQuery(chat)).data?.ports ?? [];
  if (ports.length === 0) return null;
  return (
    <div className="flex flex-wrap gap-2">
      {ports.slice(0, MAX_OFFERED).map((port) => (
        <Button key={port} size="sm" icon={AppWindow} onClick={() => openView(chat, port)}>
          {t("preview.openPort", { port: String(port) })}
        </Button>
      ))}
    </div>
  );
}
