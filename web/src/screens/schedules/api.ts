import "./texts";
import { queryOptions } from "@tanstack/react-query";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { locale } from "@/i18n";

export type Schedule = Api["Schedule"];
export type Task = Api["ScheduledTask"];

export const schedulesQuery = queryOptions({
  queryKey: ["schedules"],
  queryFn: async () => (await ok(api.GET("/schedules"))).items,
  staleTime: 0,
  refetchInterval: 30_000,
});

/** `seen` is the schedule as the screen had it, if it exists. */
export async function saveTask(seen: Schedule | undefined, task: Task) {
  if (seen) {
    const current = (await latest(schedulesQuery)).find(({ id }) => id === seen.id) ?? seen;
    await ok(api.PUT("/schedules/{id}", { ...withId(seen.id), body: rebase(seen.task, task, current.task) }));
  } else {
    await ok(api.POST("/schedules", { body: task }));
  }
  await refresh("schedules");
}

export const WEEK = [1, 2, 3, 4, 5, 6, 7];
export const ownZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

// The year 2024 began on a Monday.
export const weekdayName = (day: number) => new Date(2024, 0, day).toLocaleDateString(locale, { weekday: "short" });
