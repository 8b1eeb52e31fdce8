import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { looksNumeric } from "@/i18n/format";
import { Segmented } from "@/ui/Segmented";

/** A, B, … Z, AA, … */
const letters = (column: number): string =>
  (column >= 26 ? letters(Math.floor(column / 26) - 1) : "") + String.fromCharCode(65 + (column % 26));

export function Workbook({ sheets }: { sheets: Api["Sheet"][] }) {
  const [chosen, setChosen] = useState(0);
  const { rows = [], cut = false } = sheets[chosen] ?? sheets[0] ?? {};
  const columns = Array.from({ length: Math.max(0, ...rows.map((row) => row.length)) }, (_, column) => letters(column));
  return (
    <>
      <div key={chosen} className="min-h-0 flex-1 overflow-auto" tabIndex={0}>
        {rows.length === 0 ? (
          <p className="px-6 py-5 text-faint">{t("documents.empty")}</p>
        ) : (
          <table className="data-table whitespace-nowrap border-b text-sm">
            <thead className="sticky top-0">
              <tr>
                <th className="w-px">#</th>
                {columns.map((name) => (
                  <th key={name} align="center">
                    {name}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((row, index) => (
                <tr key={index}>
                  <td align="right" className="text-faint">
                    {index + 1}
                  </td>
                  {columns.map((name, column) => (
                    <td
                      key={name}
                      align={looksNumeric(row[column] ?? "") ? "right" : undefined}
                      className="max-w-96 truncate border-l"
                      title={row[column]}
                    >
                      {row[column]}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </div>
      {cut && <p className="border-t px-4 py-2 text-faint text-xs">{t("documents.cutSheet")}</p>}
      {sheets.length > 1 && (
        <div className="flex min-h-12 shrink-0 items-center overflow-x-auto border-t px-3">
          <Segmented
            label={t("documents.sheet")}
            value={String(chosen)}
            onChange={(index) => setChosen(Number(index))}
            options={Object.fromEntries(sheets.map(({ name }, index) => [index, name]))}
          />
        </div>
      )}
    </>
  );
}
