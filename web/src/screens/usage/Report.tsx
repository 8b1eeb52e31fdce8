import { ChartColumn, ChevronLeft, ChevronRight, Download } from "lucide-react";
import { type ReactNode, useState } from "react";
import { API_ROOT, type Api } from "@/api/client";
import { locale, t } from "@/i18n";
import { buttonClass, IconButton } from "@/ui/Button";
import { Empty } from "@/ui/Feedback";
import { Segmented } from "@/ui/Segmented";
import { Rows, Section } from "@/ui/Settings";
import { DayChart, Ranking } from "./charts";
import { dayOf, measures } from "./measures";

const monthName = new Intl.DateTimeFormat(locale, { month: "long", year: "numeric", timeZone: "UTC" });

interface ReportProps {
  report: Api["UsageReport"];
  onMonth: (month: string) => void;
  /** Whose month the export has. */
  csv: { path: string; user?: string };
  /** With this, users are ranked too. */
  nameOfUser?: (id: string) => string;
  /** Further filters. */
  children?: ReactNode;
}

export function Report({ report, onMonth, csv, nameOfUser, children }: ReportProps) {
  const [unit, setUnit] = useState<"tokens" | "dollars">("tokens");
  const measure = measures[unit];
  const move = (months: number) => onMonth(dayOf(report.month, 1, months).toISOString().slice(0, 7));
  const isLatest = dayOf(report.month, 1, 1).getTime() > Date.now();
  const units = { tokens: t("usage.tokens"), dollars: t("usage.dollars") };
  return (
    <>
      <div className="flex flex-col gap-3">
        <div className="flex flex-wrap items-center gap-2">
          <div className="mr-auto flex items-center gap-1">
            <IconButton data-repeats icon={ChevronLeft} label={t("usage.earlier")} onClick={() => move(-1)} />
            <h2 className="font-semibold text-[0.9375rem] tracking-tight">
              {monthName.format(dayOf(report.month, 1))}
            </h2>
            <IconButton
              data-repeats
              icon={ChevronRight}
              label={t("usage.later")}
              disabled={isLatest}
              onClick={() => move(1)}
            />
          </div>
          {children}
          <Segmented label={t("usage.measure")} value={unit} options={units} onChange={setUnit} />
        </div>
        <Rows>
          <dl className="flex flex-wrap divide-x">
            {(["tokens", "dollars", "calls"] as const).map((name) => (
              <div key={name} className="flex-1 px-4 py-3">
                <dt className="whitespace-nowrap text-faint text-sm">{t(`usage.${name}`)}</dt>
                <dd className="font-semibold text-[1.125rem] tabular-nums">
                  {measures[name].format(report.days.reduce((sum, day) => sum + measures[name].of(day), 0))}
                </dd>
              </div>
            ))}
          </dl>
          {report.days.length > 0 ? (
            <DayChart key={report.month} report={report} measure={measure} />
          ) : (
            <Empty icon={ChartColumn} title={t("usage.none")} />
          )}
        </Rows>
        <div className="flex items-start justify-between gap-3">
          <p className="text-faint text-sm">{t("usage.basis")}</p>
          <a
            href={`${API_ROOT}${csv.path}?month=${report.month}${csv.user ? `&user=${csv.user}` : ""}`}
            download
            className={buttonClass({ size: "sm" })}
          >
            <Download />
            {t("oversight.exportCsv")}
          </a>
        </div>
      </div>
      {report.models.length > 0 && (
        <Section title={t("usage.byModel")}>
          <Ranking rows={report.models} measure={measure} />
        </Section>
      )}
      {nameOfUser && report.users.length > 0 && (
        <Section title={t("usage.byUser")}>
          <Ranking rows={report.users} measure={measure} nameOf={nameOfUser} />
        </Section>
      )}
    </>
  );
}
