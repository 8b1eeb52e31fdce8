import { infiniteQueryOptions, queryOptions } from "@tanstack/react-query";
import { API_ROOT, type Api, api, ok, refresh, withId } from "@/api/client";
import { t } from "@/i18n";
import { ask } from "@/ui/ask";
import "./texts";

export const sharePath = (id: string) => `/s/${id}`;

export const sharedFileUrl = (id: string, path: string, query: Record<string, string> = {}) =>
  `${API_ROOT}/shares/${id}/files/${path.split("/").map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`;

export const sharesOfChatQuery = (id: string) =>
  queryOptions({
    queryKey: ["shares", id],
    queryFn: async () => (await ok(api.GET("/chats/{id}/shares", withId(id)))).items,
    gcTime: 0,
  });

export const previewQuery = (id: string) =>
  queryOptions({
    queryKey: ["shares", id, "preview"],
    queryFn: () => ok(api.GET("/chats/{id}/shares/preview", withId(id))),
    gcTime: 0,
    // What is shared must be what the person has looked at.
    refetchOnWindowFocus: false,
  });

export const sharesQuery = (own: boolean) =>
  infiniteQueryOptions({
    queryKey: ["shares", { own }],
    queryFn: ({ pageParam: after }) => ok(api.GET("/shares", { params: { query: { own, after } } })),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page.next,
    staleTime: 0,
  });

export const refreshShares = () => refresh("shares");

export function askWithdraw({ id, title }: Api["Share"]) {
  ask({
    title: t("sharing.withdrawTitle"),
    text: t("sharing.withdrawText", { title }),
    confirm: t("sharing.withdraw"),
    danger: true,
    run: () => ok(api.DELETE("/shares/{id}", withId(id))).finally(refreshShares),
  });
}
