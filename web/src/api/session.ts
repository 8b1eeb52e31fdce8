import { queryOptions, useQuery } from "@tanstack/react-query";
import { fullAddress } from "@/lib/address";
import { API_ROOT, type Api, api, ok, queries } from "./client";
import { forgetSsoProblem } from "./ssoProblem";

export const sessionQuery = queryOptions({ queryKey: ["session"], queryFn: () => ok(api.GET("/session")) });

export const accountQuery = queryOptions({ queryKey: ["me", "account"], queryFn: () => ok(api.GET("/me")) });

export const modelsQuery = queryOptions({
  queryKey: ["models"],
  queryFn: async () => (await ok(api.GET("/models"))).items,
});

export const setSession = (session: Api["Session"]) => queries.setQueryData(sessionQuery.queryKey, session);

export function enter(session: Api["Session"]) {
  // Whoever was here before may have been someone else.
  queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "session" });
  forgetSsoProblem();
  setSession(session);
}

/** An address for others to use. This browser may have come another way, such as through a tunnel. */
export const publicAddress = (path: string) =>
  (queries.getQueryData(sessionQuery.queryKey)?.public_url ?? fullAddress("")) + path;

/** For screens behind the login. */
export function useSession() {
  return useQuery({ ...sessionQuery, refetchOnMount: false }).data as Api["Session"] & { user: Api["User"] };
}

/** What the site calls itself, also before the login. It has a `logo` only if an admin has set one. */
export function useSite() {
  const { site } = useSession();
  return { ...site, logo: site.logo ? `${API_ROOT}/logo?v=${site.logo}` : undefined };
}
