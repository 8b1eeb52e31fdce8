import type { TokenizerExtension } from "marked";

export interface MathToken {
  type: "math" | "mathBlock";
  raw: string;
  text: string;
  display: boolean;
}

const ENVIRONMENT = String.raw`(?:(?:align|alignat|equation|gather|[pbBvV]?matrix)\*?|aligned|gathered|split|cases|array)`;
const BARE = new RegExp(String.raw`^\\begin{(${ENVIRONMENT})}[\s\S]+?\\end{\1}`);
const DISPLAY = /^(?:\$\$((?:(?!\$\$)[\s\S])+)\$\$|\\\[([\s\S]+?)\\\])/;
const PARENTHESES = /^\\\(([\s\S]+?)\\\)/;
const DOLLARS = /^\$((?:\\.|[^\\$`\n])+)\$/;
// Within a sentence, \[1\] is a citation.
const ESCAPED_BRACKETS = /^\\\[[\w ,.]{0,40}\\\]/;
// Revenue ($) and cost ($), or a price range of $$–$$$.
const LOOSE_SIGNS = /^([),]|[–—\s]+$)/;
const ON_ITS_OWN_LINE = new RegExp(String.raw`(?<=\n)((\$\$|\\\[)\n|\\begin{${ENVIRONMENT}})`);
const UNENDED = new RegExp(String.raw`^ *\\begin{(${ENVIRONMENT})}(?![\s\S]*\\end{\1})`, "m");

/** Whether two dollar signs enclose a formula, rather than belong to two prices or shell variables. */
function isFormula(before: string, body: string, after: string): boolean {
  if (LOOSE_SIGNS.test(body)) return false;
  const hasTex = /\\[a-zA-Z,;%]|\^|^_/.test(body) && !/^([A-Za-z]{3}|[\d.,]+ [A-Za-z]{2})/.test(body);
  const hasWord = /[A-Za-z]{4}|\b(and|or|to)\b|\p{sc=Han}/u.test(body);
  const dangles = /[-+*/=<>(,;:]\s*$/.test(body);
  const padded = /^\s|\s$/.test(body);
  // 20$^\circ$C, $\sim$5 and $\mu$m
  if (hasTex && !padded) return true;
  // 5$-10$ and 5 $ + 10 $, then $5-$10 and $ 5 + $ 10
  if (/\d$/.test(before) || /^[\d${_]/.test(after)) return false;
  if (padded) {
    if (/^\w/.test(after) || dangles || (/\d $/.test(before) && !hasTex)) return false;
    return hasTex || /\\[a-zA-Z]/.test(body) || (!hasWord && /^ *[A-Za-z] *$|\S *[-+=<>_(] *\S/.test(body));
  }
  // $n$th and $x$s, but not $HOME/$USER
  if (/^\w/.test(after)) return !dangles && !hasWord && /^(th|st|nd|rd|s)\b/.test(after);
  return !(/^\d/.test(body) && hasWord && !body.includes("\\"));
}

/** The formula with which `source` begins, if it does. `before` is the text that leads up to it. */
export function formulaAt(source: string, before: string): MathToken | undefined {
  const shown = ESCAPED_BRACKETS.test(source) ? undefined : displayed(source);
  if (shown) return source[0] === "$" && LOOSE_SIGNS.test(shown.text) ? undefined : { ...shown, type: "math" };
  const [raw, body = ""] = PARENTHESES.exec(source) ?? DOLLARS.exec(source) ?? [];
  if (!raw || (raw[0] === "$" && !isFormula(before.slice(-2), body, source.slice(raw.length, raw.length + 3)))) return;
  return { type: "math", raw, text: body.trim(), display: false };
}

function displayed(source: string): MathToken | undefined {
  const match = DISPLAY.exec(source);
  const raw = match?.[0] ?? BARE.exec(source)?.[0];
  return raw ? { type: "mathBlock", raw, text: (match?.[1] ?? match?.[2] ?? raw).trim(), display: true } : undefined;
}

const found = (index: number) => (index < 0 ? undefined : index);

export const formulaInParagraph = (source: string) => found(source.split("\n\n", 1)[0]?.search(ON_ITS_OWN_LINE) ?? -1);

/** Where a displayed formula begins that the text does not end. */
export function openFormula(text: string): number | undefined {
  const marks = [...text.matchAll(/^ *(\$\$|\\\[|\\\]) *$/gm)];
  return marks.length % 2 === 1 ? marks.at(-1)?.index : found(text.search(UNENDED));
}

export const mathExtensions: TokenizerExtension[] = [
  {
    name: "mathBlock",
    level: "block",
    start: formulaInParagraph,
    tokenizer(source) {
      const formula = displayed(source);
      return formula && /^ *(\n|$)/.test(source.slice(formula.raw.length)) ? formula : undefined;
    },
  },
  {
    name: "math",
    level: "inline",
    start: (source) => found(source.indexOf("$")),
    tokenizer: (source, earlier) => formulaAt(source, earlier.at(-1)?.raw ?? ""),
  },
];
