import { useQuery } from "@tanstack/react-query";
import { api, ok } from "@/api/client";
import { t } from "@/i18n";
import { Rows, Section } from "@/ui/Settings";
import { Gauge } from "../charts";
import { measures } from "../measures";
import { formatAmount, UNITS } from "./amounts";

export function OwnCaps({ warnFrom }: { warnFrom: number }) {
  const { data } = useQuery({
    queryKey: ["allowances", "models"],
    queryFn: async () => (await ok(api.GET("/me/model-allowances"))).items,
    staleTime: 0,
  });
  if (!data?.length) return null;
  return (
    <Section title={t("caps.title")} description={t("caps.yours")}>
      <Rows>
        {data.flatMap(({ model, period, shared, caps, used }) =>
          UNITS.map((unit) => {
            const [cap, spent, own] = [caps[unit], used[unit] ?? 0, t(`caps.used_${period}`, { name: model })];
            if (cap == null) return null;
            const name = shared ? t("usage.sharedWithSite", { name: own }) : own;
            const value = t("usage.usedOf", { used: measures[unit].format(spent), cap: formatAmount(unit, cap) });
            const share = cap > 0 ? spent / cap : 1;
            return <Gauge key={name + unit} name={name} value={value} share={share} warn={share >= warnFrom} />;
          }),
        )}
      </Rows>
    </Section>
  );
}
