/** A form may have been open for hours. These keep its save from undoing what others have changed since. */

import { type FetchQueryOptions, type QueryKey, replaceEqualDeep } from "@tanstack/react-query";
import { t } from "@/i18n";
import { queries } from "./client";

const same = (a: unknown, b: unknown) => replaceEqualDeep(a ?? null, b ?? null) === (a ?? null);
const isList = (value: unknown): value is unknown[] =>
  Array.isArray(value) && value.every((item) => typeof item !== "object");
const isFields = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** What the server has now. The screen goes on showing what it had. */
export const latest = <T, Key extends QueryKey>(query: FetchQueryOptions<T, Error, T, Key>): Promise<T> =>
  queries.fetchQuery({ ...query, queryKey: ["latest", ...query.queryKey] as unknown as Key, staleTime: 0, gcTime: 0 });

/**
 * Makes the change from `seen` to `wanted` on `current`. Fields merge one by one, and a list of plain values gains and
 * loses what the person added and removed. If someone else gave the same field another value, this throws.
 */
export function rebase<T>(seen: unknown, wanted: T, current: unknown): T {
  if (same(seen, current) || same(wanted, current)) return wanted;
  if (same(seen, wanted)) return (current ?? null) as T;
  if (isList(seen) && isList(wanted) && isList(current)) {
    const kept = current.filter((item) => wanted.includes(item) || !seen.includes(item));
    return [...kept, ...wanted.filter((item) => !seen.includes(item) && !kept.includes(item))] as T;
  }
  if (isFields(seen) && isFields(wanted) && isFields(current)) {
    const fields = Object.entries(wanted).map(([name, value]) => [name, rebase(seen[name], value, current[name])]);
    return Object.fromEntries(fields);
  }
  throw new Error(t("ui.outOfDate"));
}

/** The same for a route that takes a patch: it has only the fields that the person changed. */
export function rebasedPatch<T extends object>(seen: object, wanted: T, current: object | undefined): Partial<T> {
  const changed = Object.entries(wanted).filter(([name, value]) => !same((seen as T)[name as keyof T], value));
  // What has been deleted is the server's to refuse.
  return rebase(seen, Object.fromEntries(changed) as Partial<T>, current ?? seen);
}
