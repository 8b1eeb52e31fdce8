import { rebase } from "@/api/rebase";
import { t } from "@/i18n";

export const SCOPES = ["each", "together"] as const;

type Scope = (typeof SCOPES)[number];
type Amounts<Unit extends string> = { [S in Scope]?: { [U in Unit]?: number | null } };

/** The amounts in a form's fields, which are named like `each.tokens`, with what others have changed meanwhile. */
export function readAmounts<Unit extends string>(
  units: readonly Unit[],
  field: (name: string) => string,
  seen?: Amounts<Unit>,
  current?: Amounts<Unit>,
) {
  const table = (value: (scope: Scope, unit: Unit) => number | null) =>
    Object.fromEntries(SCOPES.map((scope) => [scope, Object.fromEntries(units.map((it) => [it, value(scope, it)]))]));
  const amountsOf = (saved?: Amounts<Unit>) => table((scope, unit) => saved?.[scope]?.[unit] ?? null);
  if (!SCOPES.some((scope) => units.some((unit) => field(`${scope}.${unit}`)))) throw new Error(t("usage.noCap"));
  const typed = table((scope, unit) => (field(`${scope}.${unit}`) ? Number(field(`${scope}.${unit}`)) : null));
  return rebase(amountsOf(seen), typed, amountsOf(current));
}
