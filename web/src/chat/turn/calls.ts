import {
  BookOpen,
  Bot,
  CircleStop,
  Code,
  FileOutput,
  FilePen,
  FileSearch,
  FolderOpen,
  Globe,
  Image,
  Library,
  type LucideIcon,
  Package,
  Search,
  SquareTerminal,
  Trash2,
  Wrench,
} from "lucide-react";
import type { Api } from "@/api/client";
import { locale, type TextKey, t } from "@/i18n";
import { formatDuration } from "@/i18n/format";

export type Step = Extract<Api["Part"], { type: "tool" | "reasoning" }>;

interface ToolLook {
  icon: LucideIcon;
  /** The argument that says what the call is about. */
  subject?: string;
  verb?: TextKey;
  summary: TextKey;
}

const tools = new Map<string, ToolLook>([
  ["run_command", { icon: SquareTerminal, subject: "command", summary: "turn.ranCommands" }],
  ["run_python", { icon: Code, subject: "code", summary: "turn.ranPython" }],
  ["write_stdin", { icon: SquareTerminal, subject: "chars", verb: "turn.process", summary: "turn.checkedProcesses" }],
  ["stop_process", { icon: CircleStop, verb: "turn.stopProcess", summary: "turn.stoppedProcesses" }],
  ["install_packages", { icon: Package, subject: "file", verb: "turn.install", summary: "turn.ranInstalls" }],
  ["workspace_list", { icon: FolderOpen, subject: "path", verb: "turn.list", summary: "turn.listedFiles" }],
  ["workspace_read", { icon: FileSearch, subject: "path", verb: "turn.read", summary: "turn.readFiles" }],
  ["workspace_write", { icon: FilePen, subject: "path", verb: "turn.write", summary: "turn.wroteFiles" }],
  ["workspace_edit", { icon: FilePen, subject: "path", verb: "turn.edit", summary: "turn.madeEdits" }],
  ["workspace_delete", { icon: Trash2, subject: "path", verb: "turn.delete", summary: "turn.deletedFiles" }],
  ["project_search", { icon: Library, subject: "query", verb: "turn.search", summary: "turn.searchedProject" }],
  ["project_read", { icon: Library, subject: "path", verb: "turn.read", summary: "turn.readFiles" }],
  ["search_tools", { icon: Search, subject: "query", verb: "turn.search", summary: "turn.searchedTools" }],
  ["search_chats", { icon: Search, subject: "query", verb: "turn.search", summary: "turn.searchedChats" }],
  ["remember", { icon: BookOpen, subject: "text", verb: "turn.write", summary: "turn.changedMemory" }],
  ["forget", { icon: BookOpen, subject: "text", verb: "turn.delete", summary: "turn.changedMemory" }],
  ["web_search", { icon: Search, subject: "query", verb: "turn.search", summary: "turn.searchedWeb" }],
  ["web_fetch", { icon: Globe, subject: "url", verb: "turn.read", summary: "turn.readPages" }],
  ["convert_file", { icon: FileOutput, subject: "to", verb: "turn.convert", summary: "turn.convertedFiles" }],
  ["generate_image", { icon: Image, subject: "prompt", verb: "turn.draw", summary: "turn.madeImages" }],
  ["load_skill", { icon: BookOpen, subject: "skill", verb: "turn.loadSkill", summary: "turn.loadedSkills" }],
  ["read_skill_file", { icon: BookOpen, subject: "path", verb: "turn.read", summary: "turn.readFiles" }],
  ["run_skill_script", { icon: SquareTerminal, subject: "script", verb: "turn.runScript", summary: "turn.ranScripts" }],
  ["spawn_subagent", { icon: Bot, subject: "task", verb: "turn.delegate", summary: "turn.ranSubagents" }],
]);

const otherTool: ToolLook = { icon: Wrench, summary: "turn.usedTools" };

/** Whether its images belong to the reply, and so stay outside the folded steps. */
export const showsInReply = (tool: string) => tool === "run_python" || tool === "generate_image";

export const spellTool = ({ server, tool }: Api["McpToolName"]) => `${server} · ${tool}`;

/** By the names that its admin and its server gave it, as long as this person has that server. */
export function toolName(alias: string, connections: Api["McpConnection"][] = []) {
  const owner = connections.find(({ aliases }) => aliases.includes(alias));
  const tool = owner?.tools[owner.aliases.indexOf(alias)];
  return owner && tool ? spellTool({ server: owner.name, tool }) : alias.replace("__", " · ");
}

const ONE_LINE = 80;

function spell(value: unknown) {
  if (typeof value === "string") return value;
  const short = JSON.stringify(value) ?? "";
  return short.length <= ONE_LINE ? short : JSON.stringify(value, null, 2);
}

/** Splits a call into its main argument and the rest, so that nothing is shown twice or left out. */
export function describeCall(tool: string, given: unknown, connections?: Api["McpConnection"][]) {
  const look = tools.get(tool) ?? otherTool;
  const entries = typeof given === "object" && given ? Object.entries(given) : [["arguments", given] as const];
  const main = entries.find(
    ([name, value]) =>
      (name === look.subject || (tool === "run_command" && name === "cmd")) && typeof value === "string",
  );
  return {
    icon: look.icon,
    verb: look === otherTool ? toolName(tool, connections) : look.verb && t(look.verb),
    subject: (main?.[1] as string | undefined) ?? "",
    rest: entries
      .filter((entry) => entry !== main && (entry[1] !== null || look === otherTool))
      .map(([name, value]) => ({ name, value: spell(value) })),
  };
}

const COUNTS_FILES: TextKey[] = ["turn.readFiles", "turn.wroteFiles", "turn.deletedFiles"];

/** What a call adds to the summary. One that names a folder may touch many files, and a second look at a file none. */
function tally(call: Api["ToolUse"], seen: Set<string>): [TextKey, number] {
  const { summary } = tools.get(call.tool) ?? otherTool;
  if (!call.started) return ["turn.notRun", 1];
  if (call.result?.ok === false && !call.result.command) return ["turn.failedSteps", 1];
  if (!COUNTS_FILES.includes(summary)) return [summary, 1];
  const file = `${call.tool} ${describeCall(call.tool, call.arguments).subject}`;
  const count = summary === "turn.deletedFiles" ? (call.result?.changes?.total ?? 1) : Number(!seen.has(file));
  seen.add(file);
  return [summary, count];
}

/** "Ran 3 commands, read 1 file · 2.1 s". Calls that never started are counted apart. */
export function summarise(steps: Step[]) {
  const counts = new Map<TextKey, number>();
  const files = new Set<string>();
  let elapsed = 0;
  for (const step of steps) {
    if (step.type !== "tool") continue;
    const [key, count] = tally(step, files);
    counts.set(key, (counts.get(key) ?? 0) + count);
    elapsed += step.started ? (step.result?.duration_ms ?? 0) : 0;
  }
  if (counts.size === 0) return t("turn.thought");
  const phrases = [...counts].map(([key, count]) => t(key, { count })).join(t("turn.comma"));
  const sentence = phrases.charAt(0).toLocaleUpperCase(locale) + phrases.slice(1);
  return elapsed > 0 ? `${sentence} · ${formatDuration(elapsed)}` : sentence;
}

export type Section = Exclude<Api["Part"], Step> | { type: "steps"; steps: Step[] };

/** Gathers each run of reasoning and tool calls into one section. */
export function sections(parts: Api["Part"][]): Section[] {
  const result: Section[] = [];
  for (const part of parts) {
    const last = result.at(-1);
    if (part.type === "tool" || part.type === "reasoning") {
      if (last?.type === "steps") last.steps.push(part);
      else result.push({ type: "steps", steps: [part] });
    } else if (part.type !== "text" || /\S/.test(part.text)) {
      result.push(part);
    }
  }
  return result;
}
