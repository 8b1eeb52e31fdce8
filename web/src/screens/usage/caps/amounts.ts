import "./texts";
import { t } from "@/i18n";
import { measures } from "../measures";

export const UNITS = ["calls", "tokens", "dollars"] as const;

export function formatAmount(unit: (typeof UNITS)[number], amount: number): string {
  const value = measures[unit].format(amount);
  return unit === "dollars" ? value : t(`caps.${unit}`, { value });
}
