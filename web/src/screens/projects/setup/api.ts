import { queryOptions } from "@tanstack/react-query";
import { type Api, api, ok, withId } from "@/api/client";
import { projectQuery, refreshProjects } from "@/api/projects";
import { latest } from "@/api/rebase";
import "./texts";

export type Setup = Api["ProjectSetup"];

export const ownSkillsQuery = queryOptions({
  queryKey: ["skills", "own"],
  queryFn: async () => (await ok(api.GET("/skills"))).items,
});

/** `change` is given the setup as it is now, which another editor may have changed. */
export async function changeSetup(id: string, change: (current: Setup) => Setup) {
  const body = change((await latest(projectQuery(id))).setup);
  await ok(api.PUT("/projects/{id}/setup", { ...withId(id), body })).finally(refreshProjects);
}
