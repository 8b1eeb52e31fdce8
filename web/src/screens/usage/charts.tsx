import { useState } from "react";
import type { Api } from "@/api/client";
import { locale, t } from "@/i18n";
import { Bar } from "@/ui/Feedback";
import { Rows } from "@/ui/Settings";
import { dayOf, type Measure } from "./measures";

const dayName = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric", timeZone: "UTC" });

export function DayChart({ report, measure }: { report: Api["UsageReport"]; measure: Measure }) {
  const [pointed, setPointed] = useState<number>();
  const used = new Map(report.days.map((row) => [Number(row.key.slice(-2)), measure.of(row)]));
  const days = Array.from({ length: dayOf(report.month, 0, 1).getUTCDate() }, (_, index) => index + 1);
  const most = Math.max(0, ...used.values());
  const name = (day: number) => dayName.format(dayOf(report.month, day));
  const describe = (day: number) => `${name(day)}: ${measure.format(used.get(day) ?? 0)}`;
  return (
    <div className="flex flex-col gap-1.5 p-4 text-faint text-xs tabular-nums">
      <div className="flex justify-between">
        <span>{measure.format(most)}</span>
        <span className="font-medium text-ink">{pointed && describe(pointed)}</span>
      </div>
      <svg
        role="img"
        aria-label={`${t("usage.byDay")}. ${[...used.keys()].map(describe).join(", ")}`}
        viewBox={`1 0 ${days.length} 1`}
        preserveAspectRatio="none"
        onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPointed(undefined)}
        className="h-36 w-full border-y"
      >
        {days.map((day) => {
          const height = used.get(day) ? Math.max((used.get(day) ?? 0) / most, 0.015) : 0;
          return (
            <g key={day} onPointerEnter={() => setPointed(day)}>
              <rect x={day} width={1} height={1} className={day === pointed ? "fill-hover" : "fill-transparent"} />
              <rect x={day + 0.15} width={0.7} y={1 - height} height={height} className="fill-accent" />
            </g>
          );
        })}
      </svg>
      <div className="flex justify-between">
        <span>{name(1)}</span>
        <span>{name(days.length)}</span>
      </div>
    </div>
  );
}

export function Gauge({ name, value, share, warn }: { name: string; value: string; share: number; warn?: boolean }) {
  return (
    <div className="flex flex-col gap-1.5 px-4 py-3">
      <div className="flex justify-between gap-3">
        <span className="wrap-anywhere min-w-0 font-medium">{name}</span>
        <span className="shrink-0 text-soft tabular-nums">{value}</span>
      </div>
      <Bar label={name} share={share} warn={warn} />
    </div>
  );
}

interface RankingProps {
  rows: Api["Spending"][];
  measure: Measure;
  nameOf?: (key: string) => string;
}

export function Ranking({ rows, measure, nameOf = String }: RankingProps) {
  const most = Math.max(...rows.map(measure.of)) || 1;
  return (
    <Rows>
      {[...rows]
        .sort((a, b) => measure.of(b) - measure.of(a))
        .map((row) => (
          <Gauge
            key={row.key}
            name={nameOf(row.key)}
            value={measure.format(measure.of(row))}
            share={measure.of(row) / most}
          />
        ))}
    </Rows>
  );
}
