import clsx from "clsx";
import { FolderOpen, Undo2, WifiOff } from "lucide-react";
import type { Api } from "@/api/client";
import { type TextKey, t } from "@/i18n";
import { formatList } from "@/i18n/format";
import { useChat } from "../live";
import { Terms } from "../terms/Terms";
import { ArgumentForm, Origin } from "./ArgumentForm";
import { CallDetails } from "./CallDetails";
import { describeCall } from "./calls";

const headings = new Map<string, TextKey>([
  ["run_command", "chat.askCommand"],
  ["run_python", "chat.askPython"],
  ["write_stdin", "chat.askInput"],
  ["remember", "chat.askRemember"],
  ["forget", "chat.askForget"],
  ["packages", "terms.ask_packages"],
  ["git_fetch", "terms.ask_git_fetch"],
  ["git_push", "terms.ask_git_push"],
  ["web_fetch", "research.askFetch"],
]);

export function askAbout({ tool, mcp }: Api["Approval"]) {
  return mcp ? t("mcp.askTool", mcp) : t(headings.get(tool) ?? "chat.askTool", { tool });
}

/** The arguments, without a list that the terms beneath them repeat word for word. */
function beyondTerms({ arguments: given, terms }: Api["Approval"]) {
  const lists = [terms.packages, terms.hosts].filter((list) => list.length > 0).map((list) => JSON.stringify(list));
  if (lists.length === 0) return given;
  return Object.fromEntries(
    Object.entries(given as object).filter(([, value]) => !lists.includes(JSON.stringify(value))),
  );
}

/** The exact call that waits for an answer, and how far it can reach. */
export function AskedCall({ approval, className }: { approval: Api["Approval"]; className?: string }) {
  const { tool, terms } = approval;
  const boxed = clsx("rounded-xl border bg-sunken", className);
  const open = useChat((chat) => chat.grants).flatMap(({ tool, scope, in_force }) => {
    if (!in_force) return [];
    return tool === "packages" ? t("terms.packages") : tool === "git_fetch" ? t("terms.fetching", { scope }) : [];
  });
  if (approval.mcp) return <ArgumentForm approval={approval} className={boxed} />;
  const address = approval.targets?.[0];
  const given = beyondTerms(approval);
  const lines = describeCall(tool, given).subject.split("\n").length;
  return (
    <>
      <CallDetails tool={tool} given={given} className={boxed} />
      {address && <Origin origin={address.origin} />}
      <Terms {...terms} />
      {["run_command", "run_python", "write_stdin"].includes(tool) && terms.hosts.length === 0 && (
        <ul className="flex flex-wrap gap-x-4 gap-y-1 text-faint text-sm *:flex *:items-center *:gap-1.5">
          <li>
            <FolderOpen className="size-3.5" />
            {t("chat.onlyWorkspace")}
          </li>
          <li>
            <WifiOff className="size-3.5 shrink-0" />
            {open.length > 0 ? t("terms.noNetworkBut", { open: formatList(open) }) : t("chat.noNetwork")}
          </li>
          <li>
            <Undo2 className="size-3.5" />
            {t("chat.undoable")}
          </li>
          {lines > 4 && <li className="ml-auto">{t("chat.lines", { count: lines })}</li>}
        </ul>
      )}
    </>
  );
}
