import type { Token } from "marked";
import { expect, test } from "vitest";
import { GrowingParser, parse } from "./parse";

function ofType(tokens: Token[], type: string): string[] {
  return tokens.flatMap((token) => [
    ...(token.type === type && "text" in token ? [token.text] : []),
    ...ofType(("tokens" in token && token.tokens) || [], type),
  ]);
}

test.each([
  ["$1.50 and $2.00 beside \\(x^2\\) and $$y$$", ["x^2", "y"]],
  ["from $5-$10, or $a_1 * b_2$", ["a_1 * b_2"]],
  ["as \\[1\\] shows, \\[a^2\\]", ["a^2"]],
  ["$HOME/$USER and `$x$`", []],
  ["价格是$2.00，公式$$x$$", ["x"]],
])("finds only the formulas in %s", (text, formulas) => {
  expect(ofType(parse(text), "math")).toEqual(formulas);
});

test("a displayed formula may hold lines that look like Markdown", () => {
  expect(ofType(parse("So:\n$$\na\n=\n- b\n$$\nDone"), "mathBlock")).toEqual(["a\n=\n- b"]);
});

test("emphasis closes beside Chinese punctuation", () => {
  expect(ofType(parse("**注意：**不要删除"), "strong")).toEqual(["注意："]);
});

const blocks = [
  "# Title",
  "Some **bold** and `code` with a [link](https://example.com).",
  "- one\n- two\n\n- three",
  "1. first\n2. second",
  "```python\nx = 1\n\nprint(x)\n```",
  "| a | b |\n|---|---|\n| 1 | 2 |",
  "> quoted\n> twice",
  "$$\nx^2\n$$",
];

test("any split of a stream ends in the same blocks, and shows no half-written syntax on the way", () => {
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const shape = (tokens: Token[]) =>
    tokens.filter(({ type }) => type !== "space").map(({ type, raw }) => [type, raw.trim()]);
  for (let round = 0; round < 60; round++) {
    const text = `${Array.from({ length: 8 }, () => blocks[random(blocks.length)]).join("\n\n")}\n\nEnd.`;
    const parser = new GrowingParser();
    for (let end = 0; end < text.length; end += 1 + random(9)) {
      expect(ofType(parser.parse(text.slice(0, end)), "text").join(" ")).not.toMatch(/\*\*\w|\]\(|\| a|```/);
    }
    expect(shape(parser.parse(text))).toEqual(shape(parse(text)));
  }
});
