import { infiniteQueryOptions, type Query, queryOptions } from "@tanstack/react-query";
import { API_ROOT, type Api, ApiError, api, ok, queries, withId } from "@/api/client";
import { explained } from "@/api/waiting";
import { baseName } from "@/lib/paths";

const HISTORY_PAGE = 50;

/** With a checkpoint, the file as it was then. One that did not exist yet is given as it is. */
export function fileUrl(chat: string, path: string, checkpoint?: number) {
  const encoded = path.split("/").map(encodeURIComponent).join("/");
  return `${API_ROOT}/chats/${chat}/files/${encoded}${checkpoint ? `?checkpoint=${checkpoint}&or_current=true` : ""}`;
}

export const downloadUrl = (chat: string, path: string, checkpoint?: number) =>
  `${fileUrl(chat, path, checkpoint)}${checkpoint ? "&" : "?"}download=true`;

export const zipUrl = (chat: string, path: string) =>
  `${API_ROOT}/chats/${chat}/workspace/zip?${new URLSearchParams({ path })}`;

export async function readBlob(url: string) {
  const response = await explained(fetch(url)).catch(() => Promise.reject(new ApiError(0)));
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => undefined));
  return response.blob();
}

/** Every query that depends on a workspace's present state has a key that starts like this. */
export async function refreshFiles(chat: string) {
  const depthOf = ({ queryKey: [, , kind, path] }: Pick<Query, "queryKey">) =>
    kind === "folder" && path ? String(path).split("/").length : 0;
  const queryKey = ["files", chat];
  const deepest = Math.max(0, ...queries.getQueryCache().findAll({ queryKey }).map(depthOf));
  // From the top down, so that a folder which has gone leaves the screen before it is asked for.
  for (let depth = 0; depth <= deepest; depth++) {
    if (depth > 0) await new Promise((rendered) => setTimeout(rendered, 20));
    const level = { queryKey, predicate: (query: Query) => depthOf(query) === depth };
    await queries.invalidateQueries(level);
    // A newer refresh may have taken over that request.
    await queries.refetchQueries({ ...level, fetchStatus: "fetching" }, { cancelRefetch: false });
  }
}

const list = (id: string, path: string, after?: string) =>
  ok(api.GET("/chats/{id}/files", { params: { path: { id }, query: { path, after } } }));

export const folderQuery = (chat: string, folder: string) =>
  infiniteQueryOptions({
    queryKey: ["files", chat, "folder", folder],
    queryFn: ({ pageParam }) => list(chat, folder, pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
  });

/** The quota and the newest checkpoint. */
export const stateQuery = (chat: string) =>
  queryOptions({ queryKey: ["files", chat, "state"], queryFn: () => list(chat, "") });

export const historyQuery = (id: string) =>
  infiniteQueryOptions({
    queryKey: ["files", id, "history"],
    queryFn: ({ pageParam: before }) =>
      ok(api.GET("/chats/{id}/workspace/history", { params: { path: { id }, query: { before } } })),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: ({ items }) => items[HISTORY_PAGE - 1]?.id,
  });

/** For the key of what should be fetched anew only when this file changes. */
export const versionQuery = (chat: string, path: string, checkpoint?: number) =>
  queryOptions({
    queryKey: ["files", chat, "version", path, checkpoint],
    queryFn: async () => {
      const response = await fetch(fileUrl(chat, path, checkpoint), { headers: { range: "bytes=0-0" } });
      return response.headers.get("etag") ?? "";
    },
  });

export const textQuery = (id: string, path: string, checkpoint?: number) =>
  queryOptions({
    queryKey: ["files", id, "text", path, checkpoint],
    queryFn: () => ok(api.GET("/chats/{id}/text/{path}", { params: { path: { id, path }, query: { checkpoint } } })),
  });

/** Asked once for each opening, so that saving an edit does not turn the view into an old one. */
export const ageQuery = (id: string, path: string, checkpoint: number) =>
  queryOptions({
    queryKey: ["age", id, path, checkpoint],
    queryFn: () => ok(api.GET("/chats/{id}/workspace/age", { params: { path: { id }, query: { path, checkpoint } } })),
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });

export const storageQuery = queryOptions({
  queryKey: ["storage"],
  queryFn: () => ok(api.GET("/me/storage")),
  gcTime: 0,
});

export const diffQuery = (id: string, path: string, { before, after }: Api["Changes"]) =>
  queryOptions({
    queryKey: ["diff", id, path, before, after],
    queryFn: () =>
      ok(api.GET("/chats/{id}/workspace/diff", { params: { path: { id }, query: { path, before, after } } })),
    staleTime: Number.POSITIVE_INFINITY,
  });

export const compareQuery = (id: string, before: number, after: number) =>
  queryOptions({
    queryKey: ["compare", id, before, after],
    queryFn: () => ok(api.GET("/chats/{id}/workspace/changes", { params: { path: { id }, query: { before, after } } })),
    enabled: before !== after,
    staleTime: Number.POSITIVE_INFINITY,
  });

export async function namesIn(chat: string, folder: string) {
  const names = new Set<string>();
  for (let after: string | undefined; ; ) {
    const page = await list(chat, folder, after);
    for (const entry of page.items) names.add(baseName(entry.path));
    if (!page.next) return names;
    after = page.next;
  }
}

const changing = <T>(chat: string, request: Promise<T>) =>
  explained(request, chat).finally(() => void refreshFiles(chat));

export const makeFolder = (id: string, path: string) =>
  changing(id, ok(api.POST("/chats/{id}/workspace/folders", { ...withId(id), body: { path } })));

export const move = (id: string, from: string, to: string) =>
  changing(id, ok(api.POST("/chats/{id}/workspace/move", { ...withId(id), body: { from, to } })));

export const extract = (id: string, from: string, to: string) =>
  changing(id, ok(api.POST("/chats/{id}/workspace/extract", { ...withId(id), body: { from, to } })));

export const remove = (id: string, path: string) =>
  changing(id, ok(api.DELETE("/chats/{id}/files/{path}", { params: { path: { id, path } } })));

export const revert = (id: string, body: Api["Revert"]) =>
  changing(id, ok(api.POST("/chats/{id}/revert", { ...withId(id), body })));

/** Its `before` is the newest checkpoint. */
export async function changesOfRestoring(chat: string, checkpoint: number) {
  const now = (await list(chat, "")).checkpoint;
  return queries.fetchQuery(compareQuery(chat, now, checkpoint));
}

export const restore = (id: string, step: number, only_at: number) =>
  changing(id, ok(api.POST("/chats/{id}/undo", { ...withId(id), body: { step, only_at } })));

export async function freeVersions(id: string, before: number) {
  await changing(id, ok(api.POST("/chats/{id}/workspace/free", { ...withId(id), body: { before } })));
  await queries.invalidateQueries(storageQuery);
}

export const currentVersion = async (chat: string, path: string) =>
  (await queries.fetchQuery({ ...textQuery(chat, path), staleTime: 0 })).version;

/** Gives the version that the file then has. */
export async function saveText(id: string, path: string, text: string, version?: string) {
  await explained(
    ok(api.PUT("/chats/{id}/text/{path}", { params: { path: { id, path } }, body: { text, version } })),
    id,
  );
  await refreshFiles(id);
  return currentVersion(id, path);
}
