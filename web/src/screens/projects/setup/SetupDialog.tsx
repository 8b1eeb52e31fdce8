import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Api } from "@/api/client";
import { connectionsQuery } from "@/api/mcp";
import type { Project } from "@/api/projects";
import { rebasedPatch } from "@/api/rebase";
import { modelsQuery, useSession } from "@/api/session";
import { t } from "@/i18n";
import { Checkbox, SelectField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { changeSetup, ownSkillsQuery, type Setup } from "./api";

const toggled = <T,>(list: T[], item: T, on: boolean) => (on ? [...list, item] : list.filter((it) => it !== item));

export function SetupDialog({ project, onClose }: { project: Project; onClose: () => void }) {
  const [seen] = useState(project.setup);
  const [setup, setSetup] = useState(seen);
  const change = (patch: Setup) => setSetup({ ...setup, ...patch });
  const models = useQuery(modelsQuery).data ?? [];
  const skills = useQuery(ownSkillsQuery).data ?? [];
  const servers = useQuery(connectionsQuery).data ?? [];
  const { disabled = [] } = setup;
  const tools = [...new Set([...useSession().capabilities, ...(seen.disabled ?? [])])].filter((tool) => tool !== "mcp");
  const efforts = models.filter(({ id }) => !setup.model || id === setup.model).flatMap((model) => model.efforts);
  const levels = [...new Set([...efforts, ...(setup.effort ? [setup.effort] : [])])];
  const save = () => changeSetup(project.id, (current) => ({ ...current, ...rebasedPatch(seen, setup, current) }));
  return (
    <FormDialog width="md" title={t("setup.title")} description={t("setup.text")} onClose={onClose} submit={save}>
      <SelectField
        label={t("setup.model")}
        value={setup.model ?? ""}
        onChange={({ target }) => change({ model: target.value || null })}
      >
        <option value="">{t("setup.own")}</option>
        {[...new Set([...models.map(({ id }) => id), ...(seen.model ? [seen.model] : [])])].map((id) => (
          <option key={id}>{id}</option>
        ))}
      </SelectField>
      {levels.length > 0 && (
        <SelectField
          label={t("setup.effort")}
          value={setup.effort ?? ""}
          onChange={({ target }) => change({ effort: (target.value as Api["Effort"]) || null })}
        >
          <option value="">{t("composer.effort_auto")}</option>
          {levels.map((level) => (
            <option key={level} value={level}>
              {t(`composer.effort_${level}`)}
            </option>
          ))}
        </SelectField>
      )}
      <fieldset className="grid gap-x-4 sm:grid-cols-2">
        <legend className="mb-1 font-medium text-sm">{t("setup.tools")}</legend>
        {tools.map((tool) => (
          <Checkbox
            key={tool}
            label={t(`composer.${tool}`)}
            checked={!disabled.includes(tool)}
            onChange={({ target }) => change({ disabled: toggled(disabled, tool, !target.checked) })}
          />
        ))}
      </fieldset>
      <Some
        label={t("setup.skills")}
        otherwise={t("setup.all")}
        choices={skills.map(({ name }) => ({ id: name, name }))}
        chosen={setup.skills}
        onChange={(chosen) => change({ skills: chosen })}
      />
      <Some
        label={t("setup.servers")}
        otherwise={t("setup.own")}
        choices={servers}
        chosen={setup.mcp_servers}
        onChange={(chosen) => change({ mcp_servers: chosen })}
      />
    </FormDialog>
  );
}

interface SomeProps {
  label: string;
  /** What holds while no list is chosen. */
  otherwise: string;
  choices: { id: string; name: string }[];
  /** It may hold some that are not open to this editor. They stay. */
  chosen?: string[] | null;
  onChange: (chosen: string[] | null) => void;
}

function Some({ label, otherwise, choices, chosen, onChange }: SomeProps) {
  if (choices.length === 0 && !chosen) return null;
  return (
    <div className="flex flex-col gap-1.5">
      <SelectField
        label={label}
        value={chosen ? "only" : ""}
        onChange={({ target }) => onChange(target.value ? [] : null)}
      >
        <option value="">{otherwise}</option>
        <option value="only">{t("setup.only")}</option>
      </SelectField>
      {chosen && (
        <div className="grid gap-x-4 sm:grid-cols-2">
          {choices.map(({ id, name }) => (
            <Checkbox
              key={id}
              label={name}
              checked={chosen.includes(id)}
              onChange={({ target }) => onChange(toggled(chosen, id, target.checked))}
            />
          ))}
        </div>
      )}
    </div>
  );
}
