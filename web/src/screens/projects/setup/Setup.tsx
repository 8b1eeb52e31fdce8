import { useQuery } from "@tanstack/react-query";
import { Pencil } from "lucide-react";
import { useState } from "react";
import type { Api } from "@/api/client";
import { connectionsQuery } from "@/api/mcp";
import type { Project } from "@/api/projects";
import { PromptList } from "@/chat/prompts/PromptList";
import { t } from "@/i18n";
import { formatList } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { Facts } from "@/ui/Feedback";
import { Section } from "@/ui/Settings";
import { changeSetup } from "./api";
import { SetupDialog } from "./SetupDialog";

export function Setup({ project }: { project: Project }) {
  const [editing, setEditing] = useState(false);
  const { setup, your_setup: yours } = project;
  const servers = useQuery(connectionsQuery).data ?? [];
  const names = (all: string[], open: string[]) => {
    const closed = all.length > open.length ? [t("setup.moreClosed", { count: all.length - open.length })] : [];
    return formatList([...open, ...closed]) || t("setup.none");
  };
  const serverNames = servers.filter(({ id }) => yours.mcp_servers?.includes(id)).map(({ name }) => name);
  const model = setup.model && (yours.model ?? t("setup.closed", { name: setup.model }));
  const off = setup.disabled?.map((tool) => (tool === "mcp" ? t("setup.servers") : t(`composer.${tool}`)));
  const edit = project.role !== "viewer" && (
    <Button icon={Pencil} onClick={() => setEditing(true)}>
      {t("setup.edit")}
    </Button>
  );
  return (
    <Section title={t("setup.title")} description={t("setup.text")} action={edit}>
      <div className="card px-4 py-3">
        <Facts
          rows={[
            [t("setup.model"), model ?? t("setup.own")],
            [t("setup.effort"), setup.effort && t(`composer.effort_${setup.effort}`)],
            [t("setup.toolsOff"), off && formatList(off)],
            [t("setup.skills"), setup.skills && names(setup.skills, yours.skills ?? [])],
            [t("setup.servers"), setup.mcp_servers && names(setup.mcp_servers, serverNames)],
          ]}
        />
      </div>
      {editing && <SetupDialog project={project} onClose={() => setEditing(false)} />}
    </Section>
  );
}

export function Starters({ project: { id, role, setup } }: { project: Project }) {
  const change = (before?: Api["Prompt"], after?: Api["Prompt"]) =>
    changeSetup(id, ({ starters = [], ...rest }) => {
      const at = before
        ? starters.findIndex((it) => it.name === before.name && it.text === before.text)
        : starters.length;
      if (at < 0) throw new Error(t("ui.outOfDate"));
      return { ...rest, starters: starters.toSpliced(at, 1, ...(after ? [after] : [])) };
    });
  if (role === "viewer" && !setup.starters?.length) return null;
  return (
    <PromptList
      title={t("setup.starters")}
      description={t("setup.startersText")}
      none={t("setup.noStarters")}
      prompts={setup.starters ?? []}
      change={role === "viewer" ? undefined : change}
    />
  );
}
