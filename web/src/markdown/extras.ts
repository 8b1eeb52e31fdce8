/** What models write beyond GitHub's Markdown: footnotes, and a few tags that have no attributes. */

import type { Token, TokenizerExtension } from "marked";

const TAGS = ["sup", "sub", "kbd", "mark", "small", "b", "i", "u", "s", "strong", "em"] as const;

export type ExtraToken = { raw: string } & (
  | { type: "tag"; name: (typeof TAGS)[number]; tokens: Token[] }
  | { type: "details"; open: boolean; summary: Token[]; tokens: Token[] }
  | { type: "footnote"; label: string; tokens: Token[] }
  | { type: "footnoteMark"; label: string }
);

const TAG = new RegExp(`^<(${TAGS.join("|")})>(.{1,500}?)</\\1>`);
const DETAILS = /^ {0,3}<details( open)?>(?:\s*<summary>([\s\S]{0,500}?)<\/summary>|(?= *\n))/;
const FOOTNOTE = /^\[\^([^\s\]]{1,40})\]:[ \t]*(.*(?:\n(?: {2}|\t).*)*)\n?/;
const MARK = /^\[\^([^\s\]]{1,40})\]/;

/** Where the `</details>` lies that ends the one already open, or else the end of the text. */
function closing(body: string): [start: number, end: number] {
  let depth = 1;
  for (const { 0: tag, index } of body.matchAll(/<details( open)?>|<\/details>/g)) {
    depth += tag[1] === "/" ? -1 : 1;
    if (depth === 0) return [index, index + tag.length];
  }
  return [body.length, body.length];
}

export const extraExtensions: TokenizerExtension[] = [
  {
    name: "tag",
    level: "inline",
    tokenizer(source) {
      const [raw, name, text = ""] = TAG.exec(source) ?? [];
      return raw ? { type: "tag", raw, name, tokens: this.lexer.inlineTokens(text) } : undefined;
    },
  },
  {
    name: "details",
    level: "block",
    tokenizer(source) {
      const [head, open, summary = ""] = DETAILS.exec(source) ?? [];
      if (!head) return;
      const body = source.slice(head.length);
      const [start, end] = closing(body);
      return {
        type: "details",
        raw: head + body.slice(0, end),
        open: !!open,
        summary: this.lexer.inline(summary.trim()),
        tokens: this.lexer.blockTokens(body.slice(0, start), []),
      };
    },
  },
  {
    name: "footnote",
    level: "block",
    start: (source) => source.split("\n\n", 1)[0]?.match(/(?<=\n)\[\^[^\s\]]{1,40}\]:/)?.index,
    tokenizer(source) {
      const [raw, label, text = ""] = FOOTNOTE.exec(source) ?? [];
      if (!raw) return;
      // Blocks are read before any sentence, so a mark can look its note up here.
      this.lexer.tokens.links[`^${label}`] = { href: "" };
      return { type: "footnote", raw, label, tokens: this.lexer.inline(text.replace(/\n\s+/g, " ")) };
    },
  },
  {
    name: "footnoteMark",
    level: "inline",
    tokenizer(source) {
      const [raw, label = ""] = MARK.exec(source) ?? [];
      // Without a note, [^a-z] is a regular expression.
      const isMark = raw && (/^\d+$/.test(label) || this.lexer.tokens.links[`^${label}`]);
      return isMark ? { type: "footnoteMark", raw, label } : undefined;
    },
  },
];
