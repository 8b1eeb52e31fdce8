import { useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { Brain, Hand } from "lucide-react";
import { memo } from "react";
import type { Api } from "@/api/client";
import { connectionsQuery } from "@/api/mcp";
import { t } from "@/i18n";
import { formatBytes, formatDuration } from "@/i18n/format";
import { withoutTerminalCodes } from "@/lib/terminal";
import { Growing } from "@/markdown/Growing";
import { Markdown } from "@/markdown/Markdown";
import { Spinner } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Badge, Loaded } from "@/ui/Feedback";
import { Fold } from "@/ui/Fold";
import { useChat, useLiveChat } from "../live";
import { useFollow } from "../useFollow";
import { CallDetails } from "./CallDetails";
import { describeCall, type Step, showsInReply, summarise } from "./calls";
import { Parts } from "./Parts";

interface StepsProps {
  steps: Step[];
  /** The turn is running and has got no further than these. */
  live: boolean;
}

export const Steps = memo(
  function Steps({ steps, live }: StepsProps) {
    const asked = useChat((chat) => live && chat.approvals.length > 0);
    const [first] = steps;
    const usesTools = steps.some((step) => step.type === "tool");
    const lastCall = steps.findLast((step) => step.type === "tool");
    const summary = live ? (
      <Activity steps={steps} asked={asked} />
    ) : (
      <>
        <span>{summarise(steps)}</span>
        {lastCall?.started && <Failure step={lastCall} />}
      </>
    );
    return (
      <Fold summary={summary} open={live && steps.some((step) => step.type === "tool" && step.started)}>
        <div className={clsx("flex flex-col gap-0.5", !(usesTools && steps.length === 1) && "my-1 ml-2 border-l pl-4")}>
          {!usesTools && first?.type === "reasoning" && steps.length === 1 ? (
            <Reasoning text={first.text} live={live} />
          ) : (
            steps.map((step, index) =>
              step.type === "tool" ? (
                steps.length === 1 ? (
                  <ToolDetails key={index} step={step} />
                ) : (
                  <ToolStep key={index} step={step} />
                )
              ) : (
                <Fold
                  key={index}
                  summary={
                    <>
                      <Brain />
                      {t("turn.thought")}
                    </>
                  }
                >
                  <Reasoning text={step.text} live={live && index === steps.length - 1} />
                </Fold>
              ),
            )
          )}
        </div>
      </Fold>
    );
  },
  (a, b) => a.live === b.live && a.steps.length === b.steps.length && a.steps.every((step, at) => step === b.steps[at]),
);

function Activity({ steps, asked }: { steps: Step[]; asked: boolean }) {
  const commandWaits = useChat(({ approvals }) => approvals.some(({ call }) => call.startsWith("sandbox-")));
  const open = steps.filter((step) => step.type === "tool").find((step) => step.started && !step.result);
  if (commandWaits || (asked && !open)) {
    return (
      <>
        <Hand className="text-warn" />
        {t("turn.awaitingApproval")}
      </>
    );
  }
  let label = steps.at(-1)?.type === "reasoning" ? t("turn.thinking") : t("turn.working");
  if (open?.queue_position)
    label = t(`turn.waitingFor_${open.waiting_for ?? "site"}`, { position: open.queue_position });
  else if (open?.tool === "run_command") label = t("turn.runningCommand");
  else if (open?.tool === "run_python") label = t("turn.runningPython");
  else if (open?.tool === "write_stdin") label = t("turn.awaitingProcess");
  else if (open?.tool === "spawn_subagent") label = t("turn.delegating");
  return (
    <>
      <Spinner />
      {label}
    </>
  );
}

function Reasoning({ text, live }: { text: string; live: boolean }) {
  return (
    <div className="py-1 text-soft *:text-base">
      <Markdown text={text} live={live} />
    </div>
  );
}

const ToolStep = memo(function ToolStep({ step }: { step: Api["ToolUse"] }) {
  const connections = useQuery({ ...connectionsQuery, enabled: step.tool.includes("__"), refetchOnMount: false }).data;
  const { icon: Icon, verb, subject, rest } = describeCall(step.tool, step.arguments, connections);
  const summary = (
    <>
      <Icon />
      {verb && <span className="shrink-0">{verb}</span>}
      <span className="truncate font-mono text-sm text-soft">
        <Exact>{(subject || rest.map(({ value }) => value).join(" ")).slice(0, 200)}</Exact>
      </span>
      <Failure step={step} />
    </>
  );
  return (
    <Fold
      summary={summary}
      open={
        step.started &&
        !step.result &&
        ["run_command", "run_python", "install_packages", "spawn_subagent"].includes(step.tool)
      }
    >
      <ToolDetails step={step} />
    </Fold>
  );
});

function ToolDetails({ step }: { step: Api["ToolUse"] }) {
  return step.folded ? <FetchedDetails place={step.folded} /> : <Details step={step} />;
}

/** A long chat comes without most of what its steps printed. */
function FetchedDetails({ place }: { place: Api["Place"] }) {
  const chat = useLiveChat();
  const query = useQuery({
    queryKey: ["part", chat.id, place],
    queryFn: ({ signal }) => chat.part(place, signal),
    staleTime: Infinity,
  });
  return <Loaded query={query}>{(part) => part.type === "tool" && <Details step={part} />}</Loaded>;
}

function Details({ step }: { step: Api["ToolUse"] }) {
  const chat = useLiveChat();
  const subagent = useChat(({ subagents }) =>
    subagents.find(({ call, role }) => call === step.call && role === "assistant"),
  );
  const { result } = step;
  const output = result?.output ?? step.live_output;
  return (
    <div className="mt-1 mb-2 divide-y overflow-hidden rounded-xl border bg-sunken">
      <CallDetails tool={step.tool} given={step.arguments} className="max-h-56" />
      {subagent && (
        <div className="flex flex-col gap-2 bg-page px-3.5 py-2.5">
          <Parts message={subagent} />
        </div>
      )}
      {output && (!subagent || !result?.ok) && (
        <Output text={output} live={!result} wraps={!!result && (!result.ok || !result.command)} />
      )}
      {!showsInReply(step.tool) &&
        result?.images?.map((image, index) => (
          <img key={index} src={chat.imageUrl(image)} alt={t("markdown.image")} className="max-h-64 p-3" />
        ))}
      {result?.command && (
        <p className="px-3.5 py-1.5 text-faint text-xs">
          {t("turn.resources", {
            time: formatDuration(result.duration_ms),
            cpu: formatDuration(result.command.cpu_ms),
            memory: formatBytes(result.command.peak_memory_bytes),
          })}
        </p>
      )}
    </div>
  );
}

function Failure({ step: { started, result } }: { step: Api["ToolUse"] }) {
  if (!result || result.ok) return null;
  if (!started) return <Badge>{t("turn.skipped")}</Badge>;
  if (result.outcome_unknown) return <Badge tone="warn">{t("turn.outcomeUnknown")}</Badge>;
  const { command } = result;
  return (
    <Badge tone={command?.ending === "cancelled" ? "neutral" : "bad"}>
      {command ? t(`turn.ending_${command.ending}`, { status: command.status }) : t("turn.failed")}
    </Badge>
  );
}

/** What a command prints may be in columns, so it scrolls. Errors and other tools' results are sentences. */
function Output({ text, live, wraps }: { text: string; live: boolean; wraps: boolean }) {
  const { scroller, content } = useFollow(live);
  return (
    <section
      ref={scroller}
      aria-label={t("turn.output")}
      tabIndex={0}
      className="max-h-72 overflow-auto bg-page -outline-offset-2"
    >
      <div
        ref={content}
        className={`px-3.5 py-2.5 font-mono text-sm text-soft ${wraps ? "wrap-anywhere whitespace-pre-wrap" : "whitespace-pre"}`}
      >
        <Growing text={withoutTerminalCodes(text)} />
      </div>
    </section>
  );
}
