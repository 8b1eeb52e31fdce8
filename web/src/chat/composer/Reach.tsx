import { useMutation } from "@tanstack/react-query";
import { Shield } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { type Api, api, ok } from "@/api/client";
import { useSession } from "@/api/session";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Popover } from "@/ui/Popover";
import { SwitchRow } from "@/ui/Settings";
import { useChat, useChatId, useLiveChat } from "../live";
import { spellTool, toolName } from "../turn/calls";
import type { OptionsProps } from "./Composer";
import { ServerPicker } from "./ServerPicker";

/** What the model can reach in this chat. */
export function Reach({
  options,
  onOptions,
  model,
  temporary,
  children,
}: OptionsProps & { model?: Api["Model"]; temporary?: boolean; children: ReactNode }) {
  const { capabilities, user } = useSession();
  const disabled = options.disabled ?? [];
  const usable = model?.tools !== false;
  const shown = new Set<Api["Capability"]>(["files", "commands", ...capabilities]);
  if (!options.project) shown.delete("projects");
  if (temporary || user.preferences.memory_off) shown.delete("memory");
  const trigger = (
    <Button size="sm" variant="ghost" icon={Shield} className="h-8! pointer-coarse:h-10! px-2! pointer-coarse:px-3!">
      <span className="max-sm:sr-only">{t("shell.tools")}</span>
    </Button>
  );
  return (
    <Popover wide trigger={trigger} title={t("composer.reach")}>
      {!usable && <p className="text-sm text-warn">{t("composer.noTools")}</p>}
      <div className="-mx-4 -mb-2 *:py-1.5">
        {[...shown].map((capability) => {
          if (capability === "mcp") return null;
          const allowed = capabilities.includes(capability);
          // A model without tools is still given the notes.
          const works = allowed && (usable || capability === "memory");
          return (
            <SwitchRow
              key={capability}
              title={t(`composer.${capability}`)}
              description={t(allowed ? `composer.${capability}Text` : "composer.siteOff")}
              disabled={!works}
              checked={works && !disabled.includes(capability)}
              onChange={(on) =>
                onOptions({
                  disabled: on ? disabled.filter((other) => other !== capability) : [...disabled, capability],
                })
              }
            />
          );
        })}
      </div>
      <ServerPicker options={options} onOptions={onOptions} usable={usable} />
      {children}
    </Popover>
  );
}

function nameOfGrant({ tool, mcp }: Api["Grant"]) {
  if (mcp) return spellTool(mcp);
  if (tool === "run_command") return t("composer.commands");
  if (tool === "packages") return t("network.packages");
  if (tool === "git_fetch") return "git fetch";
  if (tool === "run_python") return "Python";
  if (tool === "write_stdin") return t("composer.processInput");
  return tool === "web_fetch" ? t("composer.web") : toolName(tool);
}

/** What this chat no longer asks about. */
export function Grants() {
  const id = useChatId();
  const grants = useChat((chat) => chat.grants);
  // A setting that outranks a grant changes without an event in the chat.
  const live = useLiveChat();
  useEffect(() => void live.fetch(), [live]);
  const withdraw = useMutation({
    mutationFn: (grant: string) => ok(api.DELETE("/chats/{id}/grants/{grant}", { params: { path: { id, grant } } })),
  });
  return (
    <div className="-mx-4 mt-4 border-t px-4 pt-3">
      <h3 className="font-semibold">{t("composer.grants")}</h3>
      {grants.length === 0 && <p className="mt-1 text-faint text-sm">{t("composer.noGrants")}</p>}
      {grants.map((grant) => (
        <div key={grant.id} className="mt-2 flex items-center justify-between gap-3">
          <span className="wrap-anywhere">
            {nameOfGrant(grant)}{" "}
            <span className="text-faint">
              <Exact>{grant.mcp ? (grant.targets?.join(", ") ?? t("composer.anyUse")) : grant.scope}</Exact>
            </span>
            {!grant.in_force && <span className="block text-sm text-warn">{t("composer.outranked")}</span>}
          </span>
          <Button size="sm" onClick={() => withdraw.mutate(grant.id)}>
            {t("composer.askAgain")}
          </Button>
        </div>
      ))}
    </div>
  );
}
