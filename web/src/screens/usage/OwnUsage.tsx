import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Loaded } from "@/ui/Feedback";
import { Row, Rows, Section } from "@/ui/Settings";
import { allowancesQuery, ownUsageQuery } from "./api";
import { OwnCaps } from "./caps/OwnCaps";
import { Gauge } from "./charts";
import { measures } from "./measures";
import { Report } from "./Report";
import { Unpriced } from "./Unpriced";

const WARN_FROM = 0.9;

export default function OwnUsage() {
  const [month, setMonth] = useState<string>();
  const allowances = useQuery(allowancesQuery).data ?? [];
  return (
    <>
      {allowances.length > 0 && (
        <Section title={t("usage.yourLimits")} description={t("usage.yourLimitsText")}>
          <Unpriced limits={allowances} />
          <Rows>
            {allowances.map((allowance, index) => (
              <Allowance key={index} allowance={allowance} />
            ))}
          </Rows>
        </Section>
      )}
      <OwnCaps warnFrom={WARN_FROM} />
      <Loaded query={useQuery(ownUsageQuery(month))}>
        {(report) => <Report report={report} onMonth={setMonth} csv={{ path: "/me/usage.csv" }} />}
      </Loaded>
    </>
  );
}

function Allowance({ allowance }: { allowance: Api["Allowance"] }) {
  const { caps, group, shared } = allowance;
  const named = (name: string) =>
    shared ? t(group ? "usage.sharedWithGroup" : "usage.sharedWithSite", { name, group: group ?? "" }) : name;
  return (
    <>
      {(["tokens", "dollars"] as const).map((unit) => {
        const [cap, used, { format }] = [caps[unit], allowance[`${unit}_used`], measures[unit]];
        if (cap == null) return null;
        const share = cap > 0 ? used / cap : 1;
        const value = t("usage.usedOf", { used: format(used), cap: format(cap) });
        return (
          <Gauge key={unit} name={named(t(`usage.${unit}`))} value={value} share={share} warn={share >= WARN_FROM} />
        );
      })}
      {caps.turns != null && (
        <Row title={named(t("usage.cap_turns"))}>
          <span className="text-soft tabular-nums">{caps.turns}</span>
        </Row>
      )}
    </>
  );
}
