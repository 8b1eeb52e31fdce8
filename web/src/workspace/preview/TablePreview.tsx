import Papa from "papaparse";
import { useMemo } from "react";
import { t } from "@/i18n";
import { formatNumber, looksNumeric } from "@/i18n/format";

const MAX_ROWS = 500;
const MAX_COLUMNS = 100;

function cellsOf(text: string) {
  // A first line such as `sep=;` tells Excel the separator, and is not a row.
  const [line = "", delimiter] = /^sep=(.)\r?\n/i.exec(text) ?? [];
  return Papa.parse<string[]>(text.slice(line.length), { delimiter, skipEmptyLines: true }).data;
}

export default function TablePreview({ text }: { text: string }) {
  const [header = [], ...rows] = useMemo(() => cellsOf(text), [text]);
  const shown = rows.slice(0, MAX_ROWS);
  const width = Math.max(header.length, ...shown.map((row) => row.length));
  const columns = Array.from({ length: Math.min(width, MAX_COLUMNS) }, (_, column) =>
    shown.every((row) => looksNumeric(row[column] ?? "")) ? ("right" as const) : undefined,
  );
  const cut = rows.length > MAX_ROWS || width > MAX_COLUMNS;
  return (
    <>
      <div className="min-h-0 flex-1 overflow-auto" tabIndex={0}>
        <table className="data-table whitespace-nowrap border-b text-sm">
          <thead className="sticky top-0">
            <tr>
              {columns.map((align, column) => (
                <th key={column} align={align}>
                  {header[column]}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => (
              <tr key={index}>
                {columns.map((align, column) => (
                  <td key={column} align={align} className="max-w-96 truncate" title={row[column]}>
                    {row[column]}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p className="border-t px-4 py-2 text-faint text-xs">
        {t("workspace.tableSize", { rows: formatNumber(rows.length), columns: formatNumber(width) })}
        {cut && ` · ${t("workspace.tableCut", { rows: shown.length, columns: columns.length })}`}
      </p>
    </>
  );
}
