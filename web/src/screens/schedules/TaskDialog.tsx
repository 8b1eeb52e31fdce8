import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, queries } from "@/api/client";
import { connectionsQuery } from "@/api/mcp";
import { projectQuery, projectsQuery } from "@/api/projects";
import { modelsQuery, useSession } from "@/api/session";
import { t } from "@/i18n";
import { Dialog } from "@/ui/Dialog";
import { Failure } from "@/ui/Feedback";
import { Checkbox, SelectField, TextArea, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { ownZone, type Schedule, saveTask, WEEK, weekdayName } from "./api";

const REPEATS = ["weekdays", "day_of_month", "date"] as const;
type Repeat = (typeof REPEATS)[number];
type AnyDays = { weekdays?: number[]; day_of_month?: number; date?: string };

function readDays(field: (name: string) => string): Api["Days"] {
  if (field("repeat") === "date") return { date: field("date") };
  if (field("repeat") === "day_of_month") return { day_of_month: Number(field("day_of_month")) };
  const weekdays = WEEK.filter((day) => field(`day.${day}`));
  if (weekdays.length === 0) throw new Error(t("schedules.noDays"));
  return { weekdays };
}

export function TaskDialog({ schedule, onClose }: { schedule?: Schedule; onClose: () => void }) {
  const task = schedule?.task;
  const { default_model } = useSession();
  const needed = [useQuery(modelsQuery), useQuery(projectsQuery), useQuery(connectionsQuery)] as const;
  const [models, projects, servers] = [needed[0].data?.map(({ id }) => id), needed[1].data, needed[2].data];
  const title = t(task ? "schedules.edit" : "schedules.add");
  if (!models || !projects || !servers) {
    const failed = needed.find(({ error }) => error);
    return failed ? (
      <Dialog title={title} onClose={onClose}>
        <Failure error={failed.error} retry={failed.refetch} />
      </Dialog>
    ) : null;
  }
  const { model, project, mcp_servers } = task?.options ?? {};
  // As in a new chat, a project that has just been chosen says which tools are off.
  const setupOf = async (id: string) => {
    if (id === (project ?? "")) return {};
    const setup = id ? (await queries.fetchQuery(projectQuery(id))).your_setup : undefined;
    return { effort: setup?.effort, disabled: setup?.disabled };
  };
  const submit = async (field: (name: string) => string) =>
    saveTask(schedule, {
      ...task,
      title: field("title"),
      prompt: field("prompt"),
      timing: { on: readDays(field), time: field("time"), time_zone: field("zone") },
      options: {
        ...task?.options,
        ...(await setupOf(field("project"))),
        model: field("model"),
        project: field("project") || null,
        mcp_servers: servers.map(({ id }) => id).filter((id) => field(`server.${id}`)),
      },
    });
  return (
    <FormDialog title={title} width="md" submit={submit} onClose={onClose}>
      <TextField
        name="title"
        label={t("schedules.title")}
        required
        maxLength={100}
        autoComplete="off"
        defaultValue={task?.title}
      />
      <TextArea name="prompt" label={t("schedules.prompt")} required defaultValue={task?.prompt} />
      <TimingFields timing={task?.timing} />
      <div className="grid grid-cols-2 gap-3">
        <SelectField
          name="model"
          label={t("schedules.model")}
          required
          defaultValue={model ?? default_model ?? undefined}
        >
          {[...new Set([...models, ...(model ? [model] : [])])].map((id) => (
            <option key={id}>{id}</option>
          ))}
        </SelectField>
        <SelectField name="project" label={t("schedules.project")} defaultValue={project ?? ""}>
          <option value="">{t("schedules.noProject")}</option>
          {project && !projects.some(({ id }) => id === project) && (
            <option value={project}>{t("schedules.gone")}</option>
          )}
          {projects.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </SelectField>
      </div>
      {servers.length > 0 && (
        <fieldset className="flex flex-wrap gap-x-4">
          <legend className="mb-1 font-medium text-sm">{t("mcp.title")}</legend>
          {servers.map(({ id, name }) => (
            <Checkbox key={id} name={`server.${id}`} label={name} defaultChecked={mcp_servers?.includes(id)} />
          ))}
        </fieldset>
      )}
    </FormDialog>
  );
}

function TimingFields({ timing }: { timing?: Api["Timing"] }) {
  const on: AnyDays = timing?.on ?? { weekdays: [1, 2, 3, 4, 5] };
  const [repeat, setRepeat] = useState(REPEATS.find((name) => name in on));
  const zone = timing?.time_zone ?? ownZone();
  return (
    <>
      <div className="grid grid-cols-2 gap-3 sm:grid-cols-[3fr_2fr_3fr]">
        <SelectField
          name="repeat"
          label={t("schedules.repeat")}
          className="max-sm:col-span-2"
          value={repeat}
          onChange={({ target }) => setRepeat(target.value as Repeat)}
        >
          {REPEATS.map((name) => (
            <option key={name} value={name}>
              {t(`schedules.${name}`)}
            </option>
          ))}
        </SelectField>
        <TextField
          name="time"
          type="time"
          label={t("schedules.time")}
          required
          defaultValue={timing?.time ?? "09:00"}
        />
        <SelectField name="zone" label={t("schedules.zone")} defaultValue={zone}>
          {[...new Set([zone, ownZone(), "UTC", ...Intl.supportedValuesOf("timeZone")])].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
      </div>
      {repeat === "weekdays" && (
        <fieldset aria-label={t("schedules.days")} className="flex flex-wrap gap-x-4">
          {WEEK.map((day) => (
            <Checkbox
              key={day}
              name={`day.${day}`}
              label={weekdayName(day)}
              defaultChecked={on.weekdays?.includes(day)}
            />
          ))}
        </fieldset>
      )}
      {repeat === "day_of_month" && (
        <TextField
          name="day_of_month"
          type="number"
          min={1}
          max={31}
          required
          label={t("schedules.dayOfMonth")}
          hint={t("schedules.dayHint")}
          defaultValue={on.day_of_month ?? 1}
        />
      )}
      {repeat === "date" && (
        <TextField name="date" type="date" required label={t("schedules.onDate")} defaultValue={on.date} />
      )}
    </>
  );
}
