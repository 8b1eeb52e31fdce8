import { infiniteQueryOptions, queryOptions, useQuery } from "@tanstack/react-query";
import type { CitedPlace } from "@/lib/paths";
import { API_ROOT, type Api, api, ok, refresh, withId } from "./client";

export type Project = Api["ProjectView"];

export const projectPath = (id: string) => `/p/${id}`;
export const newChatPath = (id: string) => `/?project=${id}`;
export const documentUrl = (id: string, name: string, as: "documents" | "archives" = "documents") =>
  `${API_ROOT}/projects/${id}/${as}/${name.split("/").map(encodeURIComponent).join("/")}`;

export const projectsQuery = queryOptions({
  queryKey: ["projects"],
  queryFn: async () => (await ok(api.GET("/projects"))).items,
});

export const projectQuery = (id: string) =>
  queryOptions({
    queryKey: ["projects", id],
    queryFn: () => ok(api.GET("/projects/{id}", withId(id))),
    staleTime: 0,
    refetchInterval: ({ state: { data } }) =>
      !!data &&
      (data.documents.some(({ reading }) => reading) ||
        (!!data.indexing && data.indexing.done < data.indexing.total)) &&
      2000,
  });

export const passageQuery = (id: string, { document: name, ...query }: CitedPlace) =>
  queryOptions({
    queryKey: ["projects", id, name, query],
    queryFn: () => ok(api.GET("/projects/{id}/passages/{name}", { params: { path: { id, name }, query } })),
    staleTime: 0,
  });

/** Keyed under "chats", so that whatever refreshes the sidebar refreshes this. */
export const projectChatsQuery = (id: string) =>
  infiniteQueryOptions({
    queryKey: ["chats", "project", id],
    queryFn: ({ pageParam: after }) =>
      ok(api.GET("/projects/{id}/chats", { params: { path: { id }, query: { after } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
  });

export const refreshProjects = () => refresh("projects");

export const editProject = (id: string, body: Api["ProjectEdit"]) =>
  ok(api.PATCH("/projects/{id}", { ...withId(id), body })).finally(refreshProjects);

export const removeMember = (id: string, user: string) =>
  ok(api.DELETE("/projects/{id}/members/{user}", { params: { path: { id, user } } }));

/** Undefined while it loads, and null if it is gone or no longer shared. */
export function useProjectSummary(id: string | null | undefined) {
  const projects = useQuery({ ...projectsQuery, enabled: !!id }).data;
  return id && projects ? (projects.find((project) => project.id === id) ?? null) : undefined;
}
