import { t } from "@/i18n";
import { Callout } from "@/ui/Feedback";

const NAMED = 8;

/** For limits as the server gives them. Each that has a cap in dollars names the same models. */
export function Unpriced({ limits }: { limits?: { unpriced_models?: string[] }[] }) {
  const models = limits?.find((limit) => limit.unpriced_models?.length)?.unpriced_models;
  if (!models) return null;
  const names = models.slice(0, NAMED).join(", ") + (models.length > NAMED ? ", …" : "");
  return <Callout tone="warn">{t("usage.unpriced", { count: models.length, names })}</Callout>;
}
