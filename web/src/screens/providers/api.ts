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

export const knownModelsQuery = queryOptions({
  queryKey: ["admin", "known models"],
  queryFn: () => ok(api.GET("/admin/known-models")),
});

export const refreshProviders = () =>
  Promise.all([
    refresh("admin", "providers"),
    refresh(...knownModelsQuery.queryKey),
    refresh("admin", "limits"),
    refresh("models"),
  ]);

export const createProvider = (body: Api["NewProvider"]) => ok(api.POST("/admin/providers", { body }));
export const testProvider = (body: Api["ProviderDraft"]) => ok(api.POST("/admin/providers/test", { body }));

interface Kind {
  label: string;
  /** Its credential is a service account's key file. */
  keyFile?: boolean;
  /** Some of its models take the effort as a number of tokens. */
  budgeted?: boolean;
}

export const kinds: Record<Api["ProviderKind"], Kind> = {
  "openai-chat": { label: "OpenAI Chat Completions" },
  "openai-responses": { label: "OpenAI Responses" },
  anthropic: { label: "Anthropic Messages", budgeted: true },
  gemini: { label: "Gemini", budgeted: true },
  vertex: { label: "Vertex AI (Gemini)", keyFile: true, budgeted: true },
  "vertex-claude": { label: "Vertex AI (Claude)", keyFile: true, budgeted: true },
  bedrock: { label: "Amazon Bedrock (Claude)", budgeted: true },
};
