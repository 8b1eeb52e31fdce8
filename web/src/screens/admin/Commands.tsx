import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { t } from "@/i18n";
import { formatNumber } from "@/i18n/format";
import { buttonClass } from "@/ui/Button";
import { Callout, Loaded } from "@/ui/Feedback";
import { TextField } from "@/ui/Field";
import { FormCard } from "@/ui/forms";
import { Segmented } from "@/ui/Segmented";
import { Rows, Section, SwitchRow } from "@/ui/Settings";
import { AudienceRow } from "./Audience";
import { editSettings, type Settings, sandboxQuery, settingsQuery, useEditSettings } from "./api";

type CommandSettings = Settings["commands"];

export default function Commands() {
  const edit = useEditSettings();
  const sandbox = useQuery(sandboxQuery);
  const problem =
    sandbox.error?.message ??
    (sandbox.data?.ok === false ? t("admin.broken") : sandbox.data?.paused && t("admin.paused"));
  const details = (
    <Link href="/admin" className={buttonClass({ size: "sm" })}>
      {t("admin.selfCheck")}
    </Link>
  );
  return (
    <Loaded query={useQuery(settingsQuery)}>
      {({ commands }) => (
        <>
          <Section title={t("admin.permission")} description={t("admin.permissionText")}>
            {problem && (
              <Callout tone="warn" action={details}>
                {problem}
              </Callout>
            )}
            <Rows>
              <CommandSwitches commands={commands} />
              <SwitchRow
                title={t("admin.alwaysAsk")}
                description={t("admin.alwaysAskText")}
                disabled={!commands.enabled}
                checked={commands.always_ask}
                onChange={(on) => edit.mutate({ commands: { always_ask: on } })}
              />
              <AudienceRow
                title={t("admin.whoCommands")}
                only={commands.only}
                onChange={(only) => edit.mutateAsync({ commands: { only } })}
              />
            </Rows>
          </Section>
          <Limits
            saved={{ ...commands.limits, max_seconds: commands.max_seconds, idle_seconds: commands.idle_seconds }}
          />
        </>
      )}
    </Loaded>
  );
}

export function CommandSwitches({ commands, locked }: { commands: CommandSettings; locked?: boolean }) {
  const edit = useEditSettings();
  return (
    <>
      <SwitchRow
        title={t("admin.enable")}
        description={t("admin.enableText")}
        disabled={locked}
        checked={commands.enabled}
        onChange={(enabled) => edit.mutate({ commands: { enabled } })}
      />
      <SwitchRow
        title={t("admin.dontAsk")}
        description={t("admin.dontAskText")}
        disabled={!commands.enabled || commands.always_ask}
        checked={!commands.confirm && !commands.always_ask}
        onChange={(on) => edit.mutate({ commands: { confirm: !on } })}
      />
    </>
  );
}

/** For set-up, where the preset is the only limit on offer. */
export function RoomySwitch({ commands }: { commands: CommandSettings }) {
  const edit = useEditSettings();
  const presets = useQuery(sandboxQuery).data?.presets;
  if (!presets) return null;
  const { memory_mib = 0, processes = 0 } = presets.roomy;
  return (
    <SwitchRow
      title={t("admin.roomy")}
      description={t("admin.roomyText", { memory: formatNumber(memory_mib), processes })}
      disabled={!commands.enabled}
      checked={commands.limits.memory_mib === memory_mib && commands.limits.processes === processes}
      onChange={(on) => edit.mutate({ commands: { limits: presets[on ? "roomy" : "default"] } })}
    />
  );
}

const units = {
  memory_mib: "MiB",
  processes: undefined,
  cpu_percent: "%",
  seconds: "s",
  max_seconds: "s",
  idle_seconds: "s",
};
const limitNames = Object.keys(units) as (keyof typeof units)[];

function Limits({ saved }: { saved: Record<keyof typeof units, number> }) {
  const report = useQuery(sandboxQuery).data;
  // The fields that were left alone follow what is saved.
  const [edits, setEdits] = useState<Partial<Record<keyof typeof units, string | number>>>({});
  const typed = { ...saved, ...edits };
  const equals = (limits: Partial<typeof saved>) =>
    limitNames.every((name) => !(name in limits) || Number(typed[name]) === limits[name]);
  const ceilings: Partial<typeof saved> = { ...report?.ceilings, max_seconds: report?.ceilings.seconds };
  const presets = report && (
    <Segmented
      label={t("admin.preset")}
      value={(["default", "roomy"] as const).find((name) => equals(report.presets[name]))}
      options={{ default: t("admin.presetDefault"), roomy: t("admin.presetRoomy") }}
      onChange={(name) => setEdits({ ...edits, ...report.presets[name] })}
    />
  );
  const save = () => {
    const { max_seconds, idle_seconds, ...limits } = Object.fromEntries(
      limitNames.map((name) => [name, Number(typed[name])]),
    );
    return editSettings({ commands: { limits, max_seconds, idle_seconds } }).then(() => setEdits({}));
  };
  return (
    <Section title={t("admin.limits")} description={t("admin.limitsText")} action={presets}>
      <FormCard submit={save} changed={!equals(saved)}>
        <div className="grid grid-cols-2 gap-4 lg:grid-cols-3">
          {limitNames.map((name) => (
            <TextField
              key={name}
              label={t(`admin.${name}`)}
              hint={ceilings[name] ? t("admin.ceiling", { value: formatNumber(ceilings[name]) }) : undefined}
              unit={units[name]}
              inputMode="numeric"
              pattern="\d{1,9}"
              required
              value={typed[name]}
              onChange={(event) => setEdits({ ...edits, [name]: event.target.value })}
            />
          ))}
        </div>
      </FormCard>
    </Section>
  );
}
