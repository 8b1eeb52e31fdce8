import { useState } from "react";
import type { Api } from "@/api/client";
import { type Server, useEditTools } from "@/api/mcpAdmin";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Exact } from "@/ui/Exact";
import { Badge, Callout } from "@/ui/Feedback";
import { Select } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { Hunks } from "@/workspace/Hunks";

const asks: Api["McpAsk"][] = ["default", "always", "never", "off"];

export function Tools({ server: { id, tools } }: { server: Server }) {
  // A copy, so that what is accepted is what was on show, even if the server changes it again.
  const [reviewing, setReviewing] = useState<Api["McpTool"][]>();
  const edit = useEditTools(id);
  const withheld = tools.filter((tool) => tool.review);
  if (tools.length === 0) return null;
  return (
    <>
      {withheld.length > 0 && (
        <Callout
          tone="warn"
          className="rounded-none!"
          action={
            <Button size="sm" onClick={() => setReviewing(withheld)}>
              {t("mcp.review")}
            </Button>
          }
        >
          {t("mcp.withheld", { count: withheld.length })}
        </Callout>
      )}
      <Fold className="w-full justify-between px-4 py-3 font-medium" summary={t("mcp.tools", { count: tools.length })}>
        <ul className="flex flex-col gap-1.5 px-4 pb-4">
          {tools.map(({ name, description, ask, review }) => (
            <li key={name} className="flex items-start gap-3">
              <div className="wrap-anywhere min-w-0 flex-1">
                <Fold
                  className="min-h-9! font-mono text-sm"
                  summary={
                    <>
                      <span>
                        <Exact>{name}</Exact>
                      </span>
                      {review && <Badge tone="warn">{t(review.new ? "mcp.new" : "mcp.changed")}</Badge>}
                    </>
                  }
                >
                  <p className="whitespace-pre-wrap text-sm text-soft">
                    <Exact>{description}</Exact>
                  </p>
                </Fold>
              </div>
              <Select
                aria-label={t("mcp.askFor", { name })}
                className="w-36 shrink-0"
                value={ask}
                onChange={(event) => edit.mutate([{ name, ask: event.target.value as Api["McpAsk"] }])}
              >
                {asks.map((ask) => (
                  <option key={ask} value={ask}>
                    {t(`mcp.ask_${ask}`)}
                  </option>
                ))}
              </Select>
            </li>
          ))}
        </ul>
      </Fold>
      {reviewing && <Review id={id} tools={reviewing} onClose={() => setReviewing(undefined)} />}
    </>
  );
}

function Review({ id, tools, onClose }: { id: string; tools: Api["McpTool"][]; onClose: () => void }) {
  const edit = useEditTools(id);
  const [accepted, setAccepted] = useState<string[]>([]);
  const left = tools.filter(({ name }) => !accepted.includes(name));
  const accept = (chosen: Api["McpTool"][]) =>
    edit.mutate(
      chosen.map(({ name, review }) => ({ name, accept: review?.digest })),
      {
        onSuccess: () =>
          chosen.length === left.length ? onClose() : setAccepted([...accepted, ...chosen.map(({ name }) => name)]),
      },
    );
  return (
    <Dialog width="lg" title={t("mcp.reviewTitle")} description={t("mcp.reviewText")} onClose={onClose}>
      <div className="flex flex-col gap-3">
        {left.map((tool) => (
          <div key={tool.name} className="overflow-hidden rounded-xl border">
            <div className="flex items-center gap-2 bg-sunken px-3.5 py-2">
              <span className="wrap-anywhere font-medium font-mono text-sm">
                <Exact>{tool.name}</Exact>
              </span>
              <Badge tone="warn">{t(tool.review?.new ? "mcp.new" : "mcp.changed")}</Badge>
              {left.length > 1 && (
                <Button size="sm" className="ml-auto" disabled={edit.isPending} onClick={() => accept([tool])}>
                  {t("mcp.accept")}
                </Button>
              )}
            </div>
            <Hunks exact unified={tool.review?.difference ?? ""} />
          </div>
        ))}
        <DialogActions>
          <Button onClick={onClose}>{t("mcp.keepWithheld")}</Button>
          <Button variant="primary" busy={edit.isPending} onClick={() => accept(left)}>
            {t(left.length > 1 ? "mcp.acceptAll" : "mcp.accept")}
          </Button>
        </DialogActions>
      </div>
    </Dialog>
  );
}
