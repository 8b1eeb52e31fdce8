import { Marked, type Token } from "marked";
import cjkFriendly from "marked-cjk-friendly";
import { extraExtensions } from "./extras";
import { hideTabs, openFence } from "./fences";
import { formulaInParagraph, mathExtensions, openFormula } from "./math";
import { table } from "./tables";

const marked = new Marked(cjkFriendly(), {
  breaks: true,
  extensions: [...mathExtensions, ...extraExtensions],
  // `false` defers to the usual rule.
  tokenizer: {
    // A line of "=" inside a formula underlines no heading.
    lheading: (source) => (formulaInParagraph(source) === undefined ? false : undefined),
    // One tilde is a range, as in 10~15.
    del: (source) => (source.startsWith("~~") ? false : undefined),
    table,
  },
});

export const parse = (text: string): Token[] => marked.lexer(hideTabs(text));

/** Until the library has come, a line is held back from its first mark. */
let closeMarks = (line: string) => line.replace(/[*_~`[].*/, "");
let loading: Promise<void> | undefined;

/** Only a reply that is being written needs it, so it is not in the first script. */
export function loadMarkCloser(): Promise<void> {
  loading ??= import("remend").then(
    ({ default: remend }) => {
      closeMarks = (line) => remend(line, { linkMode: "text-only", katex: false });
    },
    () => {},
  );
  return loading;
}

/** Parses a text that keeps growing, at a cost that follows its last blocks instead of its length. */
export class GrowingParser {
  private settled: Token[] = [];
  private source = "";

  parse(growing: string): Token[] {
    const text = hideTabs(growing.replace(/\r\n?/g, "\n"));
    if (!text.startsWith(this.source)) {
      this.settled = [];
      this.source = "";
    }
    const tail = marked.lexer(complete(text.slice(this.source.length)));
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
  if (openFence(text) !== undefined) return text.replace(/\n *[`~]{1,2}$/, "");
  const formula = openFormula(text);
  if (formula !== undefined) return text.slice(0, formula);

  const lastLine = text.lastIndexOf("\n") + 1;
  const line = text.slice(lastLine);
  const bareMarker = /^\s*([-*+=#>`]+|\d+\.?)\s*$/.test(line) && !line.includes("```");
  const shown = text.slice(0, lastLine) + (bareMarker ? "" : closeMarks(line));
  // A table's header is a paragraph until the line of dashes beneath it is whole.
  return shown.replace(/(^|\n\n|^[^|\n].*\n)\|.*(\n[-|: ]*)?$/, "$1").replace(/\\\((?:(?!\\\)).)*$/, "");
}
