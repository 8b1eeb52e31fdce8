import { useQuery } from "@tanstack/react-query";
import { logQuery, type Server } from "@/api/mcpAdmin";
import { fromServer, locale, t } from "@/i18n";
import { Dialog } from "@/ui/Dialog";
import { Loaded } from "@/ui/Feedback";

const time = new Intl.DateTimeFormat(locale, { timeStyle: "medium", hourCycle: "h23" });

export function LogDialog({ server: { id, name }, onClose }: { server: Server; onClose: () => void }) {
  return (
    <Dialog width="lg" title={t("mcp.logOf", { name })} description={t("mcp.logText")} onClose={onClose}>
      <Loaded query={useQuery(logQuery(id))}>
        {(lines) => (
          // Reversed, so that it opens at its end and stays there.
          <div
            role="log"
            tabIndex={0}
            className="flex max-h-[60dvh] flex-col-reverse overflow-y-auto rounded-xl border bg-sunken px-3.5 py-2.5"
          >
            <div className="wrap-anywhere whitespace-pre-wrap font-mono text-xs leading-5">
              {lines.length === 0 && t("mcp.emptyLog")}
              {lines.map(({ at, user, note, text }, index) => (
                <div key={index}>
                  <span className="text-faint">{`${time.format(at)} ${user} `}</span>
                  <span className={note ? "font-semibold" : "text-soft"}>{note ? fromServer(text) : text}</span>
                </div>
              ))}
            </div>
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}
