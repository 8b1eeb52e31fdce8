import type { Api } from "@/api/client";
import { locale } from "@/i18n";
import { formatCompact, formatMoney } from "@/i18n/format";

const cents = new Intl.NumberFormat(locale, { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol" });

/** Sums are read to the cent, and what is less than that still shows. */
export const formatDollars = (value: number) => (value > 0 && value < 0.01 ? formatMoney(value) : cents.format(value));

export interface Measure {
  of: (row: Api["Spending"]) => number;
  format: (value: number) => string;
}

export const measures = {
  tokens: { of: (row) => row.input_tokens + row.output_tokens, format: formatCompact },
  dollars: { of: (row) => row.dollars, format: formatDollars },
  calls: { of: (row) => row.calls, format: formatCompact },
} satisfies Record<string, Measure>;

/** A day counted from the start of a `YYYY-MM`, in UTC as the server counts them. */
export function dayOf(month: string, day: number, monthsLater = 0) {
  const date = new Date(`${month}-01`);
  date.setUTCMonth(date.getUTCMonth() + monthsLater, day);
  return date;
}
