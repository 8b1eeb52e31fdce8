import { locale, t } from ".";

const whole = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat(locale, { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const dollars = new Intl.NumberFormat(locale, {
  style: "currency",
  currency: "USD",
  currencyDisplay: "narrowSymbol",
  maximumSignificantDigits: 3,
});
const moment = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
const day = new Intl.DateTimeFormat(locale, { dateStyle: "medium" });

export const formatNumber = (value: number) => whole.format(value);
export const formatCompact = (value: number) => compact.format(value);
export const formatMoney = (value: number) => dollars.format(value);
export const formatMoment = (ms: number) => moment.format(ms);
export const formatList = (items: string[]) => new Intl.ListFormat(locale, { style: "narrow" }).format(items);
export const formatDay = (ms: number) => day.format(ms);

export function formatBytes(bytes: number) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${short.format(bytes / 1024 ** power)} ${units[power]}`;
}

export function formatDuration(ms: number) {
  if (ms < 1000) return t("ui.milliseconds", { value: Math.round(ms) });
  if (ms < 60_000) return t("ui.seconds", { value: short.format(ms / 1000) });
  return t("ui.minutes", { minutes: Math.floor(ms / 60_000), seconds: Math.floor(ms / 1000) % 60 });
}

/** Whether a table's cell belongs on the right, as numbers and empty cells do. */
export const looksNumeric = (cell: string): boolean => /^[-+$€£]?[\d.,\s]*(\de[-+]\d+)?%?$/.test(cell);

/** The items of a list that someone typed. */
export const splitList = (text: string) => text.split(/[\s,，]+/).filter(Boolean);
