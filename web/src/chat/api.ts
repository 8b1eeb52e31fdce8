import { infiniteQueryOptions, keepPreviousData } from "@tanstack/react-query";
import { API_ROOT, type Api, api, ok, patchBody, refresh, withId } from "@/api/client";
import { explained } from "@/api/waiting";
import { navigate } from "@/lib/address";
import { focusComposer } from "@/lib/focus";

export const chatPath = (id: string) => `/c/${id}`;
export const imageUrl = (id: string, image: string) => `${API_ROOT}/chats/${id}/images/${image}`;
export const exportUrl = (id: string, format: "markdown" | "json") => `${API_ROOT}/chats/${id}/export?format=${format}`;

export const chatsQuery = (filter: { q?: string; shelf?: Api["Shelf"] } = {}) =>
  infiniteQueryOptions({
    queryKey: ["chats", filter],
    queryFn: ({ pageParam: after, signal }) =>
      ok(api.GET("/chats", { params: { query: { ...filter, after } }, signal })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    placeholderData: keepPreviousData,
  });

export function startNewChat() {
  navigate("/");
  // It may be on show already, and a dialog that has just closed gives the focus back first.
  requestAnimationFrame(focusComposer);
}

export const refreshChats = () => refresh("chats");

export type ChatPatch = Partial<Api["ChatOptions"] & Pick<Api["Chat"], "title" | "pinned" | "archived">>;

export async function editChat(id: string, patch: ChatPatch) {
  await ok(api.PATCH("/chats/{id}", { ...withId(id), body: patchBody(patch) }));
  await refreshChats();
}

export const send = (id: string, body: Api["Outgoing"]) =>
  ok(explained(api.POST("/chats/{id}/messages", { ...withId(id), body })));

export const regenerate = (id: string, message: number) =>
  ok(api.POST("/chats/{id}/regenerate", { ...withId(id), body: { message } }));

export const continueReply = (id: string, message: number) =>
  ok(api.POST("/chats/{id}/continue", { ...withId(id), body: { message } }));

export const stop = (id: string) => ok(api.POST("/chats/{id}/stop", withId(id)));
