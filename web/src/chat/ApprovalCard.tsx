import { useMutation } from "@tanstack/react-query";
import { FolderOpen, Hand, MessageSquareX, Undo2, WifiOff } from "lucide-react";
import { useEffect, useId, useState } from "react";
import { type Api, api, ok, withId } from "@/api/client";
import { type TextKey, t } from "@/i18n";
import { modifier, useShortcut } from "@/lib/keys";
import { Terms } from "@/network/Terms";
import { Button } from "@/ui/Button";
import { Keys } from "@/ui/Feedback";
import { controlClass, Form } from "@/ui/Field";
import { useChat, useLiveChat } from "./live";
import { CallDetails } from "./turn/CallDetails";
import { describeCall } from "./turn/calls";

/** A card ignores answers this long, so that a click or key meant for something else cannot approve it. */
const ARMING_MS = 400;

const headings = new Map<string, TextKey>([
  ["run_command", "chat.askCommand"],
  ["install_packages", "network.askInstall"],
  ["web_fetch", "research.askFetch"],
]);

export function ApprovalCard() {
  const approvals = useChat((chat) => chat.approvals);
  const [first] = approvals;
  return first && <Card key={first.id} approval={first} count={approvals.length} />;
}

function askAbout(tool: string) {
  const [server = "", name] = tool.split(/__(.+)/);
  return name ? t("mcp.askTool", { server, tool: name }) : t(headings.get(tool) ?? "chat.askTool", { tool });
}

function Card({ approval, count }: { approval: Api["Approval"]; count: number }) {
  const live = useLiveChat();
  const heading = useId();
  const [armed, setArmed] = useState(false);
  const [note, setNote] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);

  const answer = useMutation({
    mutationFn: (decision: Api["Decision"]) =>
      ok(api.POST("/approvals/{id}", { ...withId(approval.id), body: { decision, note } })),
    onError: live.fetch,
  });
  const ready = armed && !answer.isPending && !answer.isSuccess;
  const choice = (decision: Api["Decision"]) => ({
    "aria-disabled": !ready,
    onClick: () => ready && answer.mutate(decision),
  });
  // Not from behind a dialog, which may hide the card, nor from a field with words in it.
  const byKey = (decision: Api["Decision"]) => () => {
    const focused = document.activeElement as HTMLInputElement | null;
    if (!focused?.closest("[role=dialog]") && (decision === "deny" || !focused?.value)) answer.mutate(decision);
  };
  const canGrant = approval.scope != null;
  useShortcut("enter", byKey("once"), ready);
  useShortcut("shift+enter", byKey("chat"), ready && canGrant);
  useShortcut(".", byKey("deny"), ready);

  const isCommand = approval.tool === "run_command";
  const isFetch = approval.tool === "web_fetch";
  const { subject } = describeCall(approval.tool, approval.arguments);
  const lines = subject.split("\n").length;
  const offline = isCommand && approval.terms.hosts.length === 0;
  return (
    <section
      aria-labelledby={heading}
      className="@container overflow-hidden rounded-2xl border border-warn-line bg-raised shadow-card motion-safe:animate-rise"
    >
      <div role="alert" className="flex items-start gap-3 bg-warn-wash px-4 py-3">
        <Hand className="mt-[3px] text-warn" />
        <div className="min-w-0 flex-1">
          <h2 id={heading} className="wrap-anywhere font-semibold">
            {askAbout(approval.tool)}
          </h2>
          <p className="text-sm text-soft">{t(`chat.reason_${approval.reason}`)}</p>
        </div>
        {count > 1 && <span className="text-sm text-soft">{t("chat.moreWaiting", { count: count - 1 })}</span>}
      </div>
      <div className="flex flex-col gap-3 p-3 sm:px-4">
        <CallDetails
          tool={approval.tool}
          given={approval.arguments}
          className="max-h-[28dvh] rounded-xl border bg-sunken"
        />
        <Terms {...approval.terms} />
        {offline && (
          <ul className="flex flex-wrap gap-x-4 gap-y-1 text-faint text-sm *:flex *:items-center *:gap-1.5">
            <li>
              <FolderOpen className="size-3.5" />
              {t("chat.onlyWorkspace")}
            </li>
            <li>
              <WifiOff className="size-3.5" />
              {t("chat.noNetwork")}
            </li>
            <li>
              <Undo2 className="size-3.5" />
              {t("chat.undoable")}
            </li>
            {lines > 4 && <li className="ml-auto">{t("chat.lines", { count: lines })}</li>}
          </ul>
        )}
        {note !== undefined && (
          <Form onSubmit={choice("deny").onClick}>
            <input
              // biome-ignore lint/a11y/noAutofocus: the person has just asked for this field
              autoFocus
              aria-label={t("chat.denyNote")}
              placeholder={t("chat.denyNote")}
              value={note}
              onChange={(event) => setNote(event.target.value)}
              className={`${controlClass} h-9`}
            />
          </Form>
        )}
        <div className="grid grid-cols-2 gap-2 max-sm:*:h-11 sm:flex sm:flex-wrap">
          <Button variant="primary" className="max-sm:order-last max-sm:col-span-2" {...choice("once")}>
            {t("chat.allowOnce")}
            <Keys>{`${modifier} ↵`}</Keys>
          </Button>
          {canGrant && (
            <Button
              title={`${modifier} Shift ↵`}
              className={isFetch ? "max-w-full max-sm:order-1 max-sm:col-span-2" : "max-sm:order-1"}
              {...choice("chat")}
            >
              <span className="truncate">
                {t(isFetch ? "research.allowHost" : "chat.allowInChat", { host: approval.scope ?? "" })}
              </span>
            </Button>
          )}
          <Button className={canGrant && !isFetch ? undefined : "col-span-2"} {...choice("deny")}>
            {t("chat.deny")}
            <Keys>{`${modifier} .`}</Keys>
          </Button>
          {note === undefined && (
            <Button
              variant="ghost"
              icon={MessageSquareX}
              title={t("chat.denyWithNote")}
              className="px-2.5! max-sm:order-first max-sm:col-span-2 max-sm:h-7! sm:ml-auto"
              onClick={() => setNote("")}
            >
              <span className="sm:@max-2xl:sr-only">{t("chat.denyWithNote")}</span>
            </Button>
          )}
        </div>
      </div>
    </section>
  );
}
