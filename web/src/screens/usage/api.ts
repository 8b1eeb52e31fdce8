import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { api, ok } from "@/api/client";

const fresh = { staleTime: 0, placeholderData: keepPreviousData };

export const ownUsageQuery = (month?: string) =>
  queryOptions({
    queryKey: ["usage", month],
    queryFn: () => ok(api.GET("/me/usage", { params: { query: { month } } })),
    ...fresh,
  });

export const siteUsageQuery = (month?: string, user?: string) =>
  queryOptions({
    queryKey: ["admin", "usage", month, user],
    queryFn: () => ok(api.GET("/admin/usage", { params: { query: { month, user } } })),
    ...fresh,
  });

export const allowancesQuery = queryOptions({
  queryKey: ["allowances"],
  queryFn: async () => (await ok(api.GET("/me/allowances"))).items,
  staleTime: 0,
});

export const limitsQuery = queryOptions({
  queryKey: ["admin", "limits"],
  queryFn: async () => (await ok(api.GET("/admin/limits"))).items,
});
