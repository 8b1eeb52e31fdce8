import { MutationCache, QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { t } from "@/i18n";
import { fromProblem, loadServerTexts } from "@/i18n/server";
import { BASE } from "@/lib/address";
import { toastError } from "@/ui/Toasts";
import type { components, paths } from "./schema.gen";

export type Api = components["schemas"];

const PREFIX = "/api/v1";
export const API_ROOT = BASE + PREFIX;

type Routes = { [P in keyof paths as P extends `${typeof PREFIX}${infer Route}` ? Route : never]: paths[P] };

export const api = createClient<Routes>({ baseUrl: API_ROOT });

/** The options of a request to a route that has an `{id}`. */
export const withId = (id: string) => ({ params: { path: { id } } });

/** A JSON merge patch, which the OpenAPI document can only call an object. */
export type Patch<T> = { [K in keyof T]?: T[K] extends unknown[] | null | undefined ? T[K] : Patch<T[K]> };
export const patchBody = (patch: object) => patch as Record<string, never>;

/** The options that send bytes as they are, where the client would make JSON of them. */
export const rawBody = (body: Blob | string) => ({
  body: "",
  bodySerializer: () => body,
  headers: { "content-type": "application/octet-stream" },
});

export class ApiError extends Error {
  /** 0 if no answer came. */
  readonly status: number;

  constructor(status: number, problem?: unknown) {
    const said = problem as Api["Problem"] | null | undefined;
    super(said?.detail ? fromProblem(said) : status ? t("ui.badReply", { status }) : t("ui.unreachable"));
    this.status = status;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof ApiError && statuses.includes(error.status);

/** The data of a successful reply. Anything else is thrown, worded for people. */
export async function ok<T>(request: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await request.catch(() => Promise.reject(new ApiError(0)));
  if (response.ok) return data as T;
  // The login may have ended. Asking again brings up the login form if so.
  if (response.status === 401 && queries.getQueryData(["session"])) {
    queries.invalidateQueries({ queryKey: ["session"] }, { cancelRefetch: false });
  }
  await loadServerTexts();
  throw new ApiError(response.status, error);
}

declare module "@tanstack/react-query" {
  interface Register {
    /** A failed mutation shows a toast, unless its screen shows the error `inline`. */
    mutationMeta: { inline?: boolean };
  }
}

export const queries = new QueryClient({
  defaultOptions: {
    // The server may be on this very machine, so the browser's idea of being offline says nothing.
    queries: { networkMode: "always", staleTime: 10_000, retry: (count, error) => count < 2 && hasStatus(error, 0) },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({
    onError: (error, _variables, _result, mutation) => mutation.meta?.inline || toastError(error),
  }),
});

export const refresh = (...queryKey: unknown[]) => queries.invalidateQueries({ queryKey });
