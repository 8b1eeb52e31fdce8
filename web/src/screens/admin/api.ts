import { queryOptions, useMutation } from "@tanstack/react-query";
import { type Api, api, ok, type Patch, patchBody, queries, refresh } from "@/api/client";
import { latest, rebase } from "@/api/rebase";

/** Every field has a default, so the document calls them optional; a reply has them all. */
type Whole<T> = T extends unknown[] | null ? T : T extends object ? { [K in keyof T]-?: Whole<T[K]> } : T;
export type Settings = Whole<Api["Settings"]>;

export const settingsQuery = queryOptions({
  queryKey: ["admin", "settings"],
  queryFn: async () => (await ok(api.GET("/admin/settings"))) as Settings,
});

export const sandboxQuery = queryOptions({
  queryKey: ["admin", "sandbox"],
  queryFn: () => ok(api.GET("/admin/sandbox")),
});

export const usersQuery = queryOptions({
  queryKey: ["admin", "users"],
  queryFn: async () => (await ok(api.GET("/admin/users"))).items,
});

export const groupsQuery = queryOptions({
  queryKey: ["admin", "groups"],
  queryFn: async () => (await ok(api.GET("/admin/groups"))).items,
});

export async function editSettings(wanted: Patch<Settings>) {
  const [seen, current] = [queries.getQueryData(settingsQuery.queryKey), await latest(settingsQuery)];
  const patch = rebase(seen ?? current, wanted, current);
  const settings = await ok(api.PATCH("/admin/settings", { body: patchBody(patch) }));
  queries.setQueryData(settingsQuery.queryKey, settings as Settings);
  refresh("session");
}

export const useEditSettings = () => useMutation({ mutationFn: editSettings });
