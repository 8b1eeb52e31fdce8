import { useMutation, useQuery } from "@tanstack/react-query";
import { CalendarClock, Ellipsis, Pause, Pencil, Play, Plus, Trash2, Zap } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { chatPath, refreshChats } from "@/chat/api";
import { fromServer, locale, t } from "@/i18n";
import { formatDay, formatList, formatMoment } from "@/i18n/format";
import { useServerTexts } from "@/i18n/server";
import { navigate } from "@/lib/address";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Badge, Empty, Loaded } from "@/ui/Feedback";
import { Menu, MenuItem } from "@/ui/Menu";
import { Row, Rows, Section } from "@/ui/Settings";
import { ownZone, type Schedule, saveTask, schedulesQuery, WEEK, weekdayName } from "./api";
import { TaskDialog } from "./TaskDialog";

function nameDays(on: Api["Days"]) {
  if ("date" in on) return formatDay(Date.parse(`${on.date}T12:00`));
  if ("day_of_month" in on) return t("schedules.monthly", { day: on.day_of_month });
  const days = WEEK.filter((day) => on.weekdays.includes(day));
  return days.length === WEEK.length ? t("schedules.everyDay") : formatList(days.map(weekdayName));
}

function describe({ on, time, time_zone }: Api["Timing"]) {
  const clock = new Date(`2024-01-01T${time.padStart(5, "0")}`).toLocaleTimeString(locale, { timeStyle: "short" });
  return t("schedules.at", { days: nameDays(on), time: time_zone === ownZone() ? clock : `${clock} (${time_zone})` });
}

export default function Schedules() {
  const [editing, setEditing] = useState<Schedule | "new">();
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setEditing("new")}>
      {t("schedules.add")}
    </Button>
  );
  return (
    <Section title={t("schedules.heading")} description={t("schedules.text")} action={add}>
      <Loaded query={useQuery(schedulesQuery)}>
        {(schedules) => (
          <Rows>
            {schedules.map((schedule) => (
              <TaskRow key={schedule.id} schedule={schedule} onEdit={() => setEditing(schedule)} />
            ))}
            {schedules.length === 0 && <Empty icon={CalendarClock} title={t("schedules.none")} />}
          </Rows>
        )}
      </Loaded>
      {editing && (
        <TaskDialog schedule={editing === "new" ? undefined : editing} onClose={() => setEditing(undefined)} />
      )}
    </Section>
  );
}

function TaskRow({ schedule, onEdit }: { schedule: Schedule; onEdit: () => void }) {
  const { id, task, next_at, last_at, chat, problem } = schedule;
  useServerTexts();
  const toggle = useMutation({ mutationFn: () => saveTask(schedule, { ...task, paused: !task.paused }) });
  const run = useMutation({
    mutationFn: () => ok(api.POST("/schedules/{id}/run", withId(id))),
    onSuccess: (started) => {
      refreshChats();
      navigate(chatPath(started.id));
    },
  });
  const remove = () =>
    ask({
      title: t("schedules.deleteTitle", { title: task.title }),
      text: t("schedules.deleteText"),
      confirm: t("ui.delete"),
      danger: true,
      run: () => ok(api.DELETE("/schedules/{id}", withId(id))).then(() => refresh("schedules")),
    });
  const description = (
    <>
      <p>{describe(task.timing)}</p>
      {next_at && (
        <p>
          {t(task.timing.time_zone === ownZone() ? "schedules.next" : "schedules.nextHere", {
            time: formatMoment(next_at),
          })}
        </p>
      )}
      {problem && (
        <p className="text-warn">
          {last_at
            ? t("schedules.notRun", { time: formatMoment(last_at), cause: fromServer(problem) })
            : fromServer(problem)}
        </p>
      )}
      {chat && (
        <Link href={chatPath(chat)} className="link">
          {t("schedules.lastRun")}
        </Link>
      )}
    </>
  );
  return (
    <Row title={task.title} description={description}>
      {!next_at && <Badge>{t(task.paused ? "schedules.paused" : "schedules.over")}</Badge>}
      <Menu trigger={<IconButton icon={Ellipsis} label={t("ui.actionsFor", { name: task.title })} />}>
        <MenuItem icon={Zap} onClick={() => run.mutate()}>
          {t("schedules.runNow")}
        </MenuItem>
        <MenuItem icon={Pencil} onClick={onEdit}>
          {t("ui.edit")}
        </MenuItem>
        {(next_at || task.paused) && (
          <MenuItem icon={task.paused ? Play : Pause} onClick={() => toggle.mutate()}>
            {t(task.paused ? "schedules.resume" : "schedules.pause")}
          </MenuItem>
        )}
        <MenuItem icon={Trash2} danger onClick={remove}>
          {t("ui.delete")}
        </MenuItem>
      </Menu>
    </Row>
  );
}
