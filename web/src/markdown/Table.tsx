import type { Token, Tokens } from "marked";
import { memo, type ReactNode, useRef } from "react";
import { t } from "@/i18n";
import { CopyButton } from "@/ui/Button";

type Show = (tokens: Token[]) => ReactNode;

/** A shorter cell stays on one line, and a longer one keeps room for several words, however narrow the screen. */
const WRAPS_FROM = 20;

export function Table({ table, show }: { table: Tokens.Table; show: Show }) {
  const element = useRef<HTMLTableElement>(null);
  return (
    <div className="figure">
      <div className="overflow-x-auto rounded-xl border" tabIndex={0}>
        <table ref={element} className="data-table">
          <thead>
            <Row cells={table.header} show={show} />
          </thead>
          <tbody>
            {table.rows.map((cells, index) => (
              <Row key={index} cells={cells} show={show} />
            ))}
          </tbody>
        </table>
      </div>
      <div className="-mb-2 flex justify-end">
        <CopyButton text={table.raw.trim()} html={() => asHtml(element.current)} label={t("markdown.copyTable")} />
      </div>
    </div>
  );
}

/** For a spreadsheet or a word processor: the cells' text alone, none of which can act as a formula. */
function asHtml(shown: HTMLTableElement | null): string {
  const table = shown?.cloneNode(true) as HTMLTableElement;
  for (const formula of table.querySelectorAll<HTMLElement>("[data-tex]"))
    formula.replaceWith(formula.dataset.tex ?? "");
  for (const cell of table.querySelectorAll("th, td")) {
    cell.textContent = cell.textContent.trim().replace(/^(?=[=@]|[-+].*[(|!])/, "'");
  }
  return table.outerHTML;
}

const Row = memo(
  ({ cells, show }: { cells: Tokens.TableCell[]; show: Show }) => (
    <tr>
      {cells.map(({ header, align, text, tokens }, index) => {
        const Cell = header ? "th" : "td";
        return (
          <Cell
            key={index}
            align={align ?? undefined}
            className={text.length < WRAPS_FROM ? "whitespace-nowrap" : "min-w-48"}
          >
            {show(tokens)}
          </Cell>
        );
      })}
    </tr>
  ),
  (a, b) => a.cells.length === b.cells.length && a.cells.every((cell, index) => cell.text === b.cells[index]?.text),
);
