import { queryOptions } from "@tanstack/react-query";
import { api, ok } from "@/api/client";
import "./texts";

export const PROMPTS_PAGE = "/settings/prompts";

export const promptsQuery = queryOptions({
  queryKey: ["prompts"],
  queryFn: async () => (await ok(api.GET("/me/prompts"))).items,
});
