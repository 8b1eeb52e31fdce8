import { Marked, type Token, type TokenizerExtension } from "marked";
import cjkFriendly from "marked-cjk-friendly";
import remend from "remend";

export interface MathToken {
  type: "math" | "mathBlock";
  raw: string;
  text: string;
  display: boolean;
}

const DISPLAY = /^(?:\$\$((?:(?!\$\$)[\s\S])+)\$\$|\\\[([\s\S]+?)\\\])/;
// Pandoc's rule keeps prices as text: no space just inside either dollar, and no digit or letter after the last.
const INLINE = /^(?:\\\(([\s\S]+?)\\\)|\$(?!\s)((?:\\.|[^\\$`\n])+)(?<!\s)\$(?![\w${]))/;

// Within a sentence, \[1\] is a citation.
const ESCAPED_BRACKETS = /^\\\[[\w ,.]{0,40}\\\]/;

function math(type: MathToken["type"], match: RegExpExecArray, display: boolean): MathToken {
  return { type, raw: match[0], text: (match[1] ?? match[2] ?? "").trim(), display };
}

const found = (index: number) => (index < 0 ? undefined : index);

const formulaInParagraph = (source: string) => found(source.split("\n\n", 1)[0]?.search(/(?<=\n)(\$\$|\\\[)\n/) ?? -1);

const blockMath: TokenizerExtension = {
  name: "mathBlock",
  level: "block",
  start: formulaInParagraph,
  tokenizer(source) {
    const match = DISPLAY.exec(source);
    return match && /^ *(\n|$)/.test(source.slice(match[0].length)) ? math("mathBlock", match, true) : undefined;
  },
};

const inlineMath: TokenizerExtension = {
  name: "math",
  level: "inline",
  start: (source) => found(source.indexOf("$")),
  tokenizer(source) {
    const display = ESCAPED_BRACKETS.test(source) ? null : DISPLAY.exec(source);
    const match = display ?? INLINE.exec(source);
    return match ? math("math", match, display !== null) : undefined;
  },
};

const marked = new Marked(cjkFriendly(), {
  breaks: true,
  extensions: [blockMath, inlineMath],
  // A line of "=" inside a formula underlines no heading. `false` defers to the usual rule.
  tokenizer: { lheading: (source) => (formulaInParagraph(source) === undefined ? false : undefined) },
});

export const parse = (text: string): Token[] => marked.lexer(text);

/** Parses a text that keeps growing, at a cost that follows its last blocks instead of its length. */
export class GrowingParser {
  private settled: Token[] = [];
  private source = "";

  parse(growing: string): Token[] {
    const text = growing.replace(/\r\n?/g, "\n");
    if (!text.startsWith(this.source)) {
      this.settled = [];
      this.source = "";
    }
    const tail = parse(complete(text.slice(this.source.length)));
    // The block before the last can still absorb it, as a list does its next item.
    let open = tail.filter((token) => token.type !== "space").length;
    for (let token = tail[0]; token && open > 2 && text.startsWith(token.raw, this.source.length); token = tail[0]) {
      this.settled.push(token);
      this.source += token.raw;
      tail.shift();
      if (token.type !== "space") open -= 1;
    }
    return [...this.settled, ...tail];
  }
}

/** Closes or holds back half-written syntax, so that it never shows as punctuation first. */
function complete(text: string): string {
  const fences = text.match(/^\s*(```|~~~)/gm)?.length ?? 0;
  if (fences % 2 === 1) return text.replace(/\n *[`~]{1,2}$/, "");

  const formulas = [...text.matchAll(/^ *(\$\$|\\\[|\\\]) *$/gm)];
  if (formulas.length % 2 === 1) return text.slice(0, formulas.at(-1)?.index);

  const lastLine = text.lastIndexOf("\n") + 1;
  const line = text.slice(lastLine);
  const bareMarker = /^\s*([-*+=#>`]+|\d+\.?)\s*$/.test(line) && !line.includes("```");
  const shown = text.slice(0, lastLine) + (bareMarker ? "" : remend(line, { linkMode: "text-only", katex: false }));
  // A table's header is a paragraph until the line of dashes beneath it is whole.
  return shown.replace(/(^|\n\n|^[^|\n].*\n)\|.*(\n[-|: ]*)?$/, "$1").replace(/\\\((?:(?!\\\)).)*$/, "");
}
