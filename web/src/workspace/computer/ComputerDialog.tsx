import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatBytes, formatMoment } from "@/i18n/format";
import { withoutTerminalCodes } from "@/lib/terminal";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Exact } from "@/ui/Exact";
import { Bar, Failure } from "@/ui/Feedback";
import { endComputer, outputQuery, stopProcess } from "./api";
import { ResetPackages } from "./ResetPackages";

interface ComputerDialogProps {
  chat: string;
  computer: Api["ComputerState"];
  onClose: () => void;
}

export function ComputerDialog({ chat, computer, onClose }: ComputerDialogProps) {
  const ending = useMutation({ mutationFn: () => endComputer(chat), onSuccess: onClose });
  const { running, memory_bytes: used, memory_limit_bytes: limit } = computer;
  const processes = [...computer.processes, ...computer.ended].sort((a, b) => a.id - b.id);
  return (
    <Dialog
      title={t("computer.title")}
      description={t(running ? "computer.about" : "computer.ended")}
      width="md"
      onClose={onClose}
    >
      {running && (
        <div className="flex flex-col gap-4">
          <div className="flex flex-col gap-2 text-faint text-sm">
            {t("computer.memoryUsed", { used: formatBytes(used), max: formatBytes(limit) })}
            <Bar label={t("computer.memory")} share={used / limit} warn={used / limit > 0.9} />
          </div>
          {processes.length === 0 ? (
            <p className="text-faint">{t("computer.nothing")}</p>
          ) : (
            <ul className="divide-y overflow-hidden rounded-xl border">
              {processes.map((process) => (
                <Process key={process.id} chat={chat} process={process} />
              ))}
            </ul>
          )}
          <DialogActions>
            <ResetPackages chat={chat} onAsk={onClose} />
            <Button variant="danger" busy={ending.isPending} onClick={() => ending.mutate()}>
              {t("computer.end")}
            </Button>
          </DialogActions>
        </div>
      )}
    </Dialog>
  );
}

const ended = ({ ending, status }: Api["CommandEnd"]) =>
  ending === "memory_limit" || ending === "process_limit" || ending === "quota"
    ? t(`computer.${ending}`)
    : t("computer.exited", { status });

function Process({ chat, process }: { chat: string; process: Api["ProcessState"] }) {
  const { id, kind, command, memory_bytes, started_at, end } = process;
  const [shown, setShown] = useState(false);
  const stopping = useMutation({ mutationFn: () => stopProcess(chat, id) });
  return (
    <li>
      <div className="flex items-center gap-2 py-2 pr-2 pl-3.5">
        <div className="min-w-0 flex-1">
          {kind === "command" ? (
            <p className="truncate font-mono text-sm">
              <Exact>{command}</Exact>
            </p>
          ) : (
            <p>{t(`computer.${kind}`)}</p>
          )}
          <p className="text-faint text-xs">
            {end
              ? ended(end)
              : t("computer.since", { memory: formatBytes(memory_bytes), time: formatMoment(started_at) })}
          </p>
        </div>
        {kind === "command" && (
          <Button size="sm" variant="ghost" aria-expanded={shown} onClick={() => setShown(!shown)}>
            {t("computer.output")}
          </Button>
        )}
        {!end && (
          <Button size="sm" busy={stopping.isPending} onClick={() => stopping.mutate()}>
            {t("computer.stop")}
          </Button>
        )}
      </div>
      {shown && <Output chat={chat} id={id} />}
    </li>
  );
}

function Output({ chat, id }: { chat: string; id: number }) {
  const { data, error } = useQuery(outputQuery(chat, id));
  if (!data) return <Failure error={error} className="m-2" />;
  return (
    // Reversed, so that it opens at the end and stays there as more arrives.
    <section
      aria-label={t("computer.output")}
      tabIndex={0}
      className="flex max-h-64 flex-col-reverse overflow-auto border-t bg-sunken -outline-offset-2"
    >
      <pre className="px-3.5 py-2.5 font-mono text-sm text-soft">
        {withoutTerminalCodes(data.output) || t("computer.noOutput")}
      </pre>
    </section>
  );
}
