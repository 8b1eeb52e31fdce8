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
import { needsConfirming, ReadingTools } from "./ReadingTools";

const asks: Api["McpAsk"][] = ["default", "always", "never", "off"];

/** A tool or the server's instructions, while it is withheld. */
interface Withheld {
  /** Absent for the instructions. */
  name?: string;
  review: Api["McpReview"];
}

export function Tools({ server }: { server: Server }) {
  const { id, tools, instructions_review } = server;
  // A copy, so that what is accepted is what was on show, even if the server changes it again.
  const [reviewing, setReviewing] = useState<Withheld[]>();
  const [confirming, setConfirming] = useState(false);
  const edit = useEditTools(id);
  const changed = tools.flatMap(({ name, review }): Withheld[] => (review ? [{ name, review }] : []));
  const withheld = instructions_review ? [...changed, { review: instructions_review }] : changed;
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
          {changed.length > 0 && t("mcp.withheld", { count: changed.length })}{" "}
          {instructions_review && t("mcp.instructionsWithheld")}
        </Callout>
      )}
      {needsConfirming(server) && (
        <Callout
          className="rounded-none!"
          action={
            <Button size="sm" onClick={() => setConfirming(true)}>
              {t("mcp.chooseReading")}
            </Button>
          }
        >
          {t("mcp.unconfirmed")}
        </Callout>
      )}
      {confirming && <ReadingTools servers={[server]} onClose={() => setConfirming(false)} />}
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
                onChange={(event) => edit.mutate({ tools: [{ name, ask: event.target.value as Api["McpAsk"] }] })}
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
      {reviewing && <Review id={id} withheld={reviewing} onClose={() => setReviewing(undefined)} />}
    </>
  );
}

function Review({ id, withheld, onClose }: { id: string; withheld: Withheld[]; onClose: () => void }) {
  const edit = useEditTools(id);
  const [left, setLeft] = useState(withheld);
  const accept = (chosen: Withheld[]) =>
    edit.mutate(
      {
        tools: chosen.flatMap(({ name, review }) => (name ? [{ name, accept: review.digest }] : [])),
        accept_instructions: chosen.find(({ name }) => !name)?.review.digest,
      },
      { onSuccess: () => (chosen === left ? onClose() : setLeft(left.filter((it) => !chosen.includes(it)))) },
    );
  return (
    <Dialog width="lg" title={t("mcp.reviewTitle")} description={t("mcp.reviewText")} onClose={onClose}>
      <div className="flex flex-col gap-3">
        {left.map((tool) => (
          <div key={tool.name ?? ""} className="overflow-hidden rounded-xl border">
            <div className="flex items-center gap-2 bg-sunken px-3.5 py-2">
              <span className="wrap-anywhere font-medium font-mono text-sm">
                <Exact>{tool.name ?? t("mcp.instructions")}</Exact>
              </span>
              <Badge tone="warn">{t(tool.review.new ? "mcp.new" : "mcp.changed")}</Badge>
              {left.length > 1 && (
                <Button size="sm" className="ml-auto" disabled={edit.isPending} onClick={() => accept([tool])}>
                  {t("mcp.accept")}
                </Button>
              )}
            </div>
            <Hunks exact unified={tool.review.difference} />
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
