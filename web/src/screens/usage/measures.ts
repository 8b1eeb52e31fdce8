import type { Api } from "@/api/client";
import { locale } from "@/i18n";
import { formatNumber } from "@/i18n/format";

const dollars = (maximumFractionDigits: number) =>
  new Intl.NumberFormat(locale, {
    style: "currency",
    currency: "USD",
    currencyDisplay: "narrowSymbol",
    maximumFractionDigits,
  });
const [small, large] = [dollars(6), dollars(4)];

/** To the cent at least, and with the fractions of a cent that a call costs. */
export const formatDollars = (value: number) => (value < 1 ? small : large).format(value);

export interface Measure {
  of: (row: Api["Spending"]) => number;
  format: (value: number) => string;
}

export const measures = {
  tokens: { of: (row) => row.input_tokens + row.output_tokens, format: formatNumber },
  dollars: { of: (row) => row.dollars, format: formatDollars },
  calls: { of: (row) => row.calls, format: formatNumber },
} satisfies Record<string, Measure>;

/** A day counted from the start of a `YYYY-MM`, in UTC as the server counts them. */
export function dayOf(month: string, day: number, monthsLater = 0) {
  const date = new Date(`${month}-01`);
  date.setUTCMonth(date.getUTCMonth() + monthsLater, day);
  return date;
}
