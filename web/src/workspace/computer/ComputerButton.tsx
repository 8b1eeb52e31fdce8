import { useQuery } from "@tanstack/react-query";
import { Monitor } from "lucide-react";
import { useEffect, useState } from "react";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { computerQuery, refreshComputer } from "./api";
import { ComputerDialog } from "./ComputerDialog";

/** Shows while the chat has a computer, and says how much runs in it. It looks again whenever `calls` changes. */
export default function ComputerButton({ chat, calls }: { chat: string; calls: number }) {
  const computer = useQuery(computerQuery(chat)).data;
  const [open, setOpen] = useState(false);
  useEffect(() => void refreshComputer(chat), [chat, calls]);
  if (!computer || !(computer.running || open)) return null;
  const count = computer.processes.length;
  return (
    <>
      <Button
        variant="ghost"
        icon={Monitor}
        onClick={() => setOpen(true)}
        className="pointer-fine:h-8! px-2.5! text-sm"
      >
        {count > 0 && <span className="size-1.5 rounded-full bg-good" />}
        <span className="max-sm:sr-only">
          {count > 0
            ? t("computer.running", { count, memory: formatBytes(computer.memory_bytes) })
            : t("computer.title")}
        </span>
      </Button>
      {open && <ComputerDialog chat={chat} computer={computer} onClose={() => setOpen(false)} />}
    </>
  );
}
