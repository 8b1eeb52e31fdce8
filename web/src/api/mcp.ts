import { queryOptions } from "@tanstack/react-query";
import { type Api, api, ok } from "./client";

export type Connection = Api["McpConnection"];

export const CONNECTIONS_PAGE = "/settings/connections";

export const connectionsQuery = queryOptions({
  queryKey: ["mcp", "connections"],
  queryFn: async () => (await ok(api.GET("/mcp-servers"))).items,
});
