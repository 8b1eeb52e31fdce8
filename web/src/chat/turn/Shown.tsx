import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatNumber, looksNumeric } from "@/i18n/format";
import { useLiveChat } from "../live";

/** A generated image, or the figures and tables of Python code. */
export default function Shown({ result }: { result: Api["ToolResult"] }) {
  const chat = useLiveChat();
  return (
    <>
      {result.tables?.map((table, index) => (
        <Table key={index} table={table} />
      ))}
      {result.images?.map((image, index) => (
        <img
          key={index}
          src={chat.imageUrl(image)}
          alt={t("turn.figure")}
          className="max-h-120 max-w-full self-start rounded-xl border bg-white object-contain"
        />
      ))}
    </>
  );
}

function Table({ table }: { table: Api["ShownTable"] }) {
  const { columns, rows, total_rows, total_columns } = table;
  const aligns = columns.map((_, at) => (rows.every((row) => looksNumeric(row[at] ?? "")) ? "right" : undefined));
  return (
    <figure className="flex flex-col gap-1">
      <div className="max-h-96 overflow-auto rounded-xl border" tabIndex={0}>
        <table className="data-table whitespace-nowrap">
          <thead className="sticky top-0">
            <tr>
              {columns.map((name, at) => (
                <th key={at} align={aligns[at]}>
                  {name || <span className="sr-only">{t("turn.rowLabel")}</span>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => (
              <tr key={index}>
                {row.map((cell, at) => (
                  <td key={at} align={aligns[at]}>
                    {cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {(total_rows > rows.length || total_columns > columns.length) && (
        <figcaption className="text-faint text-xs">
          {t("turn.tableCut", { rows: formatNumber(total_rows), columns: formatNumber(total_columns) })}
        </figcaption>
      )}
    </figure>
  );
}
