import clsx from "clsx";
import { t } from "@/i18n";
import { Exact } from "@/ui/Exact";

const MAX_LINES = 3000;

/** `exact` is for text that must be judged: all of it is shown, invisible characters too. */
export function Hunks({ unified, exact }: { unified: string; exact?: boolean }) {
  const lines = unified.replace(/\n$/, "").split("\n");
  let [before, after] = [0, 0];
  const rows = lines.slice(0, exact ? undefined : MAX_LINES).map((line, index) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (hunk || line.startsWith("\\")) {
      return (
        index > 0 && (
          <div key={index} className="bg-sunken pl-24 text-faint">
            {hunk ? "⋯" : line}
          </div>
        )
      );
    }
    const sign = line.charAt(0);
    return (
      <div key={index} className={clsx("flex", sign === "+" && "bg-good-wash", sign === "-" && "bg-bad-wash")}>
        <span className="w-10 shrink-0 select-none text-right text-faint max-sm:hidden">
          {sign !== "+" && before++}
        </span>
        <span className="w-10 shrink-0 select-none text-right text-faint">{sign !== "-" && after++}</span>
        <span className={clsx("w-7 shrink-0 select-none text-center", sign === "+" ? "text-good" : "text-bad")}>
          {sign}
        </span>
        <span className="wrap-anywhere whitespace-pre-wrap pr-3">
          {exact ? <Exact>{line.slice(1)}</Exact> : line.slice(1)}
        </span>
      </div>
    );
  });
  return (
    <div className="border-t font-mono text-xs leading-5">
      {rows}
      {lines.length > rows.length && (
        <p className="px-3.5 py-2 font-sans text-faint">
          {t("workspace.moreLines", { count: lines.length - MAX_LINES })}
        </p>
      )}
    </div>
  );
}
