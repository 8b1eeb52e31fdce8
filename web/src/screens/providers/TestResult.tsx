import type { Api } from "@/api/client";
import { fromServer, t } from "@/i18n";
import { Callout } from "@/ui/Feedback";

export const partNames = (parts: Api["OptionalPart"][]) => parts.map((part) => t(`providers.part_${part}`)).join(", ");

export function TestResult({ check, className }: { check: Api["ProviderCheck"]; className?: string }) {
  return (
    <Callout tone={check.ok ? "good" : "bad"} className={className}>
      {fromServer(check.message)}
      {check.refused.length > 0 && <p>{t("providers.testRefused", { parts: partNames(check.refused) })}</p>}
    </Callout>
  );
}
