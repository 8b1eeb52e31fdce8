import { queryOptions } from "@tanstack/react-query";
import { type Api, api, ok, queries, withId } from "@/api/client";
import "./texts";

export const MEMORY_PAGE = "/settings/memory";

export const notesQuery = queryOptions({
  queryKey: ["notes"],
  queryFn: async () => (await ok(api.GET("/me/memory"))).items,
  staleTime: 0,
});

const refreshNotes = () => queries.invalidateQueries(notesQuery);

export const addNote = (text: string, was?: Api["NoteOrigin"] | null) =>
  ok(api.POST("/me/memory", { body: { text, was } })).finally(refreshNotes);

export const editNote = (id: string, text: string) =>
  ok(api.PATCH("/me/memory/{id}", { ...withId(id), body: { text } })).finally(refreshNotes);

export const deleteNote = (id: string) => ok(api.DELETE("/me/memory/{id}", withId(id))).finally(refreshNotes);
