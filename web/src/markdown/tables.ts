import { Tokenizer, type Tokens } from "marked";
import { formulaAt } from "./math";

const cellCount = (line: string) =>
  line
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/).length;

/** Escapes each bar inside a formula or a span of code. */
function escapeBars(line: string): string {
  let escaped = "";
  for (let at = 0; at < line.length; ) {
    const rest = line.slice(at);
    const span = formulaAt(rest, escaped)?.raw ?? /^(`+).+?\1/.exec(rest)?.[0];
    const piece = span ?? /^(\\.|.)[^$\\`]*/s.exec(rest)?.[0] ?? rest;
    escaped += span ? span.replace(/(?<!\\)\|/g, "\\|") : piece;
    at += piece.length;
  }
  return escaped;
}

/** By GitHub's rules the bar in `$P(A|B)$` ends a cell, which moves the rest of its row under the wrong headings. */
export function table(this: Tokenizer, source: string): Tokens.Table | false {
  if (!/^.*\|.*\n[ \t:|]*-[-\t :|]*(\n|$)/.test(source)) return false;
  const lines = this.rules.block.table.exec(source)?.[0].trimEnd().split("\n") ?? [];
  const columns = cellCount(lines[1] ?? "");
  if (lines.every((line) => cellCount(line) <= columns)) return false;
  const mended = lines.map((line) => (cellCount(line) > columns ? escapeBars(line) : line));
  const token = Tokenizer.prototype.table.call(this, mended.join("\n"));
  return token ? { ...token, raw: lines.join("\n") } : false;
}
