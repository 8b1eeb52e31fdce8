import { queryOptions } from "@tanstack/react-query";
import { api, ok, queries, withId } from "@/api/client";

const POLL_MS = 2000;

/** It follows a computer that is running. Call `refreshComputer` after whatever may have started one. */
export const computerQuery = (id: string) =>
  queryOptions({
    queryKey: ["computer", id],
    queryFn: () => ok(api.GET("/chats/{id}/computer", withId(id))),
    refetchInterval: ({ state }) => (state.data?.running ? POLL_MS : false),
  });

export const refreshComputer = (id: string) => queries.invalidateQueries({ queryKey: ["computer", id] });

export const outputQuery = (id: string, process: number) =>
  queryOptions({
    queryKey: ["process", id, process],
    queryFn: () => ok(api.GET("/chats/{id}/computer/processes/{process}", { params: { path: { id, process } } })),
    refetchInterval: ({ state }) => (state.data?.end || state.error ? false : POLL_MS),
  });

export const stopProcess = (id: string, process: number) =>
  ok(api.DELETE("/chats/{id}/computer/processes/{process}", { params: { path: { id, process } } })).finally(() =>
    refreshComputer(id),
  );

export const endComputer = (id: string) =>
  ok(api.DELETE("/chats/{id}/computer", withId(id))).finally(() => refreshComputer(id));
