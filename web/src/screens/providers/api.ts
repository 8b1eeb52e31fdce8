import { queryOptions } from "@tanstack/react-query";
import { type Api, api, ok, refresh } from "@/api/client";

export const providersQuery = queryOptions({
  queryKey: ["admin", "providers"],
  queryFn: async () => (await ok(api.GET("/admin/providers"))).items,
});

export const presetsQuery = queryOptions({
  queryKey: ["admin", "presets"],
  queryFn: async () => (await ok(api.GET("/admin/providers/presets"))).items,
});

export const localServersQuery = queryOptions({
  queryKey: ["admin", "local servers"],
  queryFn: async () => (await ok(api.POST("/admin/providers/find-local"))).items,
});

export const refreshProviders = () => Promise.all([refresh("admin", "providers"), refresh("models")]);

export const createProvider = (body: Api["NewProvider"]) => ok(api.POST("/admin/providers", { body }));
export const testProvider = (body: Api["ProviderDraft"]) => ok(api.POST("/admin/providers/test", { body }));

export const kinds: Record<Api["ProviderKind"], string> = {
  "openai-chat": "OpenAI Chat Completions",
  "openai-responses": "OpenAI Responses",
  anthropic: "Anthropic Messages",
  gemini: "Gemini",
  vertex: "Vertex AI",
};
