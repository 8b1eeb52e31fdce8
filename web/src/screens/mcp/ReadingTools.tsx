import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { Api } from "@/api/client";
import { editTools, type Server } from "@/api/mcpAdmin";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Exact } from "@/ui/Exact";
import { Badge, Failure } from "@/ui/Feedback";
import { Checkbox } from "@/ui/Field";
import { Fold } from "@/ui/Fold";

type Tool = Api["McpTool"];

/** Those that are withheld, switched off or set to always ask are left as they are. */
const choosable = ({ tools }: Server) =>
  tools.filter(({ ask, review }) => !review && ["default", "never"].includes(ask));

export const needsConfirming = (server: Server) => !server.confirmed && choosable(server).length > 0;

const isSuggested = ({ hint, ask }: Tool) => hint === "reads" || ask === "never";

/** The last step of adding servers: an admin says which tools may run unasked. */
export function ReadingTools({ servers: current, onClose }: { servers: Server[]; onClose: () => void }) {
  // A copy, so that what is confirmed is what was on show.
  const [servers] = useState(current);
  const [changed, setChanged] = useState<Record<string, boolean>>({});
  const isTicked = (tool: Tool) => changed[tool.alias] ?? isSuggested(tool);
  const confirm = useMutation({
    mutationFn: async () => {
      for (const server of servers) {
        const tools = choosable(server).map((tool) => ({
          name: tool.name,
          ask: isTicked(tool) ? ("never" as const) : ("default" as const),
          accept: tool.digest,
        }));
        await editTools(server.id, { tools, confirmed: true });
      }
    },
    onSuccess: onClose,
    meta: { inline: true },
  });
  const asSuggested = servers.flatMap(choosable).every((tool) => isTicked(tool) === isSuggested(tool));
  return (
    <Dialog width="lg" title={t("mcp.confirmTitle")} description={t("mcp.confirmText")} onClose={onClose}>
      <div className="flex flex-col gap-3">
        <div className="flex max-h-[55dvh] flex-col gap-3 overflow-y-auto">
          {servers.map((server) => (
            <fieldset key={server.id} className="min-w-0 rounded-xl border px-3.5 pb-2.5">
              <legend className="px-1 font-semibold">{server.name}</legend>
              {choosable(server)
                .sort((a, b) => Number(isSuggested(b)) - Number(isSuggested(a)))
                .map((tool) => (
                  <div key={tool.name} className="py-0.5">
                    <Checkbox
                      checked={isTicked(tool)}
                      onChange={({ target }) => setChanged({ ...changed, [tool.alias]: target.checked })}
                      label={
                        <>
                          <span className="wrap-anywhere font-mono text-sm">
                            <Exact>{tool.name}</Exact>
                          </span>
                          {tool.hint !== "acts" && (
                            <Badge tone={tool.hint === "reads" ? "neutral" : "warn"}>
                              {t(`mcp.hint_${tool.hint}`)}
                            </Badge>
                          )}
                        </>
                      }
                    />
                    <p title={tool.description} className="wrap-anywhere line-clamp-2 pl-6.5 text-faint text-sm">
                      <Exact>{tool.description}</Exact>
                    </p>
                  </div>
                ))}
              {server.instructions && (
                <Fold className="text-sm" summary={t("mcp.instructions")}>
                  <p className="wrap-anywhere whitespace-pre-wrap text-sm text-soft">
                    <Exact>{server.instructions}</Exact>
                  </p>
                </Fold>
              )}
            </fieldset>
          ))}
        </div>
        <Failure error={confirm.error} />
        <DialogActions>
          <Button onClick={onClose}>{t("mcp.later")}</Button>
          <Button variant="primary" busy={confirm.isPending} onClick={() => confirm.mutate()}>
            {t(asSuggested ? "mcp.acceptSuggestions" : "ui.save")}
          </Button>
        </DialogActions>
      </div>
    </Dialog>
  );
}
