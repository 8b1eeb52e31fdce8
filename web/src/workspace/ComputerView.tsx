import { ArrowLeft, X } from "lucide-react";
import { lazy } from "react";
import { t } from "@/i18n";
import { Boundary } from "@/ui/Boundary";
import { IconButton } from "@/ui/Button";
import { closePane, openPane, type View } from "./pane";

const PortPreview = lazy(() => import("./preview/PortPreview"));
const TerminalView = lazy(() => import("./terminal/TerminalView"));

export function ComputerView({ chat, view }: { chat: string; view: View }) {
  return (
    <>
      <div className="flex h-13 shrink-0 items-center gap-0.5 border-b px-3">
        <IconButton icon={ArrowLeft} label={t("workspace.allFiles")} onClick={() => openPane(chat)} />
        <h2 className="mx-1.5 min-w-0 flex-1 truncate font-medium">
          {view === "terminal" ? t("terminal.title") : t("preview.port", { port: String(view) })}
        </h2>
        <IconButton icon={X} label={t("workspace.close")} onClick={closePane} />
      </div>
      <Boundary>
        {view === "terminal" ? <TerminalView chat={chat} /> : <PortPreview chat={chat} port={view} />}
      </Boundary>
    </>
  );
}
