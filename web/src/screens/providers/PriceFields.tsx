import { Plus, X } from "lucide-react";
import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { TextField } from "@/ui/Field";

type Prices = Api["Prices"];
type Field = (name: string) => string;

const NAMES = ["input", "output", "cache_read", "cache_write"] as const;
const BESIDE_TOKENS = ["per_image", "per_minute"] as const;
const MAX_TIERS = 8;

export const numberIn = (field: Field, name: string) => (field(name) === "" ? null : Number(field(name)));

export function readPrices(field: Field): Prices | null {
  const read = (prefix: string) => ({
    input: numberIn(field, `${prefix}input`) ?? 0,
    output: numberIn(field, `${prefix}output`) ?? 0,
    cache_read: numberIn(field, `${prefix}cache_read`),
    cache_write: numberIn(field, `${prefix}cache_write`),
  });
  const tiers = Array.from({ length: MAX_TIERS }, (_, index) => `tier${index}.`)
    .filter((prefix) => field(`${prefix}above_tokens`))
    .map((prefix) => ({ above_tokens: Number(field(`${prefix}above_tokens`)), ...read(prefix) }));
  const beside = BESIDE_TOKENS.filter(field).map((name) => [name, Number(field(name))]);
  if (!NAMES.some(field) && tiers.length + beside.length === 0) return null;
  return { ...read(""), ...Object.fromEntries(beside), ...(tiers.length > 0 && { long_context: tiers }) };
}

export function PriceFields({ prices, chat }: { prices?: Prices | null; chat?: boolean }) {
  const [tiers, setTiers] = useState<(Partial<Api["PriceTier"]> & { key: number })[]>(
    prices?.long_context?.map((tier, key) => ({ ...tier, key })) ?? [],
  );
  // An empty price would count as free, so either both are given or neither is.
  const [priced, setPriced] = useState(!!prices);
  const row = (prefix: string, values?: Partial<Prices> | null) => (
    <div className="grid grid-cols-2 gap-3 sm:grid-cols-4">
      {NAMES.map((name) => (
        <TextField
          key={name}
          name={prefix + name}
          type="number"
          min={0}
          step="any"
          required={(priced || tiers.length > 0) && !name.startsWith("cache")}
          label={t(`providers.price_${name}`)}
          defaultValue={values?.[name] ?? ""}
        />
      ))}
    </div>
  );
  return (
    <fieldset
      className="flex min-w-0 flex-col gap-3"
      onChange={({ currentTarget }) => setPriced([...currentTarget.querySelectorAll("input")].some((it) => it.value))}
    >
      <legend className="font-semibold">{t("providers.prices")}</legend>
      <p className="text-faint text-sm">{t("providers.pricesText")}</p>
      {row("", prices)}
      {(chat === false || BESIDE_TOKENS.some((name) => prices?.[name] != null)) && (
        <div className="grid grid-cols-2 items-end gap-3">
          {BESIDE_TOKENS.map((name) => (
            <TextField
              key={name}
              name={name}
              type="number"
              min={0}
              step="any"
              label={t(`providers.price_${name}`)}
              defaultValue={prices?.[name] ?? ""}
            />
          ))}
        </div>
      )}
      {tiers.map((tier, index) => (
        <div key={tier.key} className="flex flex-col gap-3 rounded-lg bg-hover p-3">
          <div className="flex items-end gap-2">
            <TextField
              name={`tier${index}.above_tokens`}
              type="number"
              min={1}
              required
              className="flex-1"
              label={t("providers.tierAbove")}
              defaultValue={tier.above_tokens}
            />
            <IconButton
              icon={X}
              label={t("providers.removeTier")}
              onClick={() => setTiers(tiers.toSpliced(index, 1))}
            />
          </div>
          {row(`tier${index}.`, tier)}
        </div>
      ))}
      {tiers.length < MAX_TIERS && (
        <Button
          size="sm"
          variant="ghost"
          icon={Plus}
          className="-ml-2.5 self-start"
          onClick={() => setTiers([...tiers, { key: (tiers.at(-1)?.key ?? 0) + 1 }])}
        >
          {t("providers.addTier")}
        </Button>
      )}
    </fieldset>
  );
}
