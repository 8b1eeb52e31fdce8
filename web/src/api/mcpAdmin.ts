import { queryOptions, useMutation } from "@tanstack/react-query";
import { type Api, api, ok, refresh, withId } from "./client";
import { latest, rebase } from "./rebase";

/** Every setting has a default, so the document calls them optional; a reply has them all. */
export type Server = Api["McpServer"] & Required<Api["McpSettings"]>;

export const isBusy = ({ state }: Server) => ["waiting", "installing", "starting"].includes(state);

export const serversQuery = queryOptions({
  queryKey: ["mcp", "servers"],
  queryFn: async () => (await ok(api.GET("/admin/mcp-servers"))).items as Server[],
  refetchInterval: ({ state }) => (state.data?.some(isBusy) ? 700 : 5000),
});

export const logQuery = (id: string) =>
  queryOptions({
    queryKey: ["mcp", "log", id],
    queryFn: async () => (await ok(api.GET("/admin/mcp-servers/{id}/log", withId(id)))).items,
    refetchInterval: 1500,
  });

export const foldersQuery = queryOptions({
  queryKey: ["admin", "host folders"],
  queryFn: async () => (await ok(api.GET("/admin/host-folders"))).items,
});

export const refreshServers = () => refresh("mcp");

/** A change that starts the server is answered only once it runs, so its progress is fetched meanwhile. */
export function watched<T>(request: Promise<T>) {
  const timer = setTimeout(refreshServers, 400);
  return request.finally(() => {
    clearTimeout(timer);
    return refreshServers();
  });
}

export const editServer = (id: string, body: Api["McpServerForm"]) =>
  watched(ok(api.PATCH("/admin/mcp-servers/{id}", { ...withId(id), body })));

/** The server as it is now, or as it was if it has been deleted, which saving will then say. */
export const latestServer = async (seen: Server) =>
  (await latest(serversQuery)).find(({ id }) => id === seen.id) ?? seen;

export const useEditServer = (seen: Server) =>
  useMutation({
    mutationFn: async (body: Api["McpServerForm"]) => editServer(seen.id, rebase(seen, body, await latestServer(seen))),
  });

export const editTools = (id: string, body: Api["McpToolChanges"]) =>
  watched(ok(api.PATCH("/admin/mcp-servers/{id}/tools", { ...withId(id), body })));

export const useEditTools = (id: string) =>
  useMutation({
    mutationFn: (body: Api["McpToolChanges"]) => editTools(id, body),
  });
