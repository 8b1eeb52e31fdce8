import type { Token, Tokens } from "marked";
import { beforeAll, expect, test } from "vitest";
import { cutBlock } from "./cut";
import { showTabs } from "./fences";
import { GrowingParser, loadMarkCloser, parse } from "./parse";

beforeAll(loadMarkCloser);

function ofType(tokens: Token[], type: string): string[] {
  return tokens.flatMap((token) => [
    ...(token.type === type && "text" in token ? [token.text] : []),
    ...ofType(("tokens" in token && token.tokens) || ("items" in token && token.items) || [], type),
  ]);
}

test.each([
  ["$1.50 and $2.00 beside \\(x^2\\) and $$y$$", ["x^2", "y"]],
  ["from $5-$10, or $a_1 * b_2$", ["a_1 * b_2"]],
  ["as \\[1\\] shows, \\[a^2\\]", ["a^2"]],
  ["$HOME/$USER and `$x$`", []],
  ["价格是$2.00，公式$$x$$", ["x"]],
  ["5 $\\mu$m at 20$^\\circ$C, $\\sim$5 of H$_2$O", ["\\mu", "^\\circ", "\\sim", "_2"]],
  [
    "the $n$th and $(k+1)$st, if $ y = 2x $ or $ x $ or $ area = \\pi r^2 $",
    ["n", "(k+1)", "y = 2x", "x", "area = \\pi r^2"],
  ],
  ["设$x$为$ a + b $，则$2x$是", ["x", "a + b", "2x"]],
  ["so \\begin{cases} a \\end{cases}, in \\begin{document} b \\end{document}", ["\\begin{cases} a \\end{cases}"]],
  ["5$-10$, or 5 $ + 10 $ = 15 $", []],
  ["$ 5 + $ 10, and US$5 or US$10 each", []],
  ["pay $5 or 10$ now", []],
  ["Plot Revenue ($) against Cost ($)", []],
  ["Joe's ($$) and Luigi's ($$)", []],
  ["It costs $$–$$$", []],
  ["从5$到10$，或$5到$10", []],
  ["$5 for x^2 and $y$", ["y"]],
  ["$MY_DIR/$FILE, $HOME\\bin;$PATH and $a$b", []],
  ["the $ sign comes first, and the $ stays", []],
])("finds only the formulas in %s", (text, formulas) => {
  expect(ofType(parse(text), "math")).toEqual(formulas);
});

test("a displayed formula may hold lines that look like Markdown", () => {
  expect(ofType(parse("So:\n$$\na\n=\n- b\n$$\nDone"), "mathBlock")).toEqual(["a\n=\n- b"]);
});

test("an environment needs no dollar signs", () => {
  const formula = "\\begin{align*}\na &= b \\\\\n- c &= d\n\\end{align*}";
  expect(ofType(parse(`So:\n${formula}\nDone`), "mathBlock")).toEqual([formula]);
  expect(ofType(new GrowingParser().parse(`So:\n${formula.slice(0, -6)}`), "text")).toEqual(["So:"]);
});

test("only two tildes strike through", () => {
  const text = "10~15 minutes at 180~200 degrees，每次1~2片，每日2~3次, ~~not this~~";
  expect(ofType(parse(text), "del")).toEqual(["not this"]);
  expect(ofType(new GrowingParser().parse(text), "del")).toEqual(["not this"]);
});

test("a bar in a formula or in code ends no cell, and one between prices does", () => {
  const text = "| $|x|$ | b |\n|---|---|\n| $P(A|B)$ | 0.3 |\n| $5 | `a|b` |\n|5$|6$|";
  const [table, ...rest] = parse(`${text}\n\nAfter`) as [Tokens.Table, ...Token[]];
  const cells = [table.header, ...table.rows].map((row) => row.map((cell) => cell.text));
  expect(cells).toEqual([
    ["$|x|$", "b"],
    ["$P(A|B)$", "0.3"],
    ["$5", "`a|b`"],
    ["5$", "6$"],
  ]);
  expect([table.raw, ofType(rest, "paragraph")]).toEqual([text, ["After"]]);
});

test.each([
  "1. Write:\n   ```make\n   all:\n   \tcc\ta.c\n   ```",
  "- a\n\t- b\n\t\t```make\n\t\tall:\n\t\t\tcc\ta.c\n\t\t```",
  "- ```make\n  all:\n\tcc\ta.c\n  ```",
  "> - a\n>   ```\n>   all:\n>   \tcc\ta.c\n>   ```",
  "```\nall:\n\tcc\ta.c\n```",
])("code keeps its tabs in %j", (text) => {
  expect(ofType(parse(text), "code").map(showTabs)).toEqual(["all:\n\tcc\ta.c"]);
});

test("footnotes and plain tags are read, and a tag with attributes stays text", () => {
  const text = "A[^1] b[^note] [^a-z] x<sup>2</sup> <b onclick=x>y</b>\n[^note]: See *this*.";
  const [{ tokens }, note] = parse(text) as [Tokens.Paragraph, Token];
  const others = tokens.filter(({ type }) => type !== "text").map(({ type, raw }) => `${type} ${raw}`);
  expect(others).toEqual([
    "footnoteMark [^1]",
    "footnoteMark [^note]",
    "tag <sup>2</sup>",
    "html <b onclick=x>",
    "html </b>",
  ]);
  expect([note.type, ofType([note], "em")]).toEqual(["footnote", ["this"]]);
});

test("details hold blocks, and end at their own closing tag", () => {
  const inner = "<details>\n\ninner\n</details>";
  const tokens = parse(`Before\n<details>\n<summary>More</summary>\n\n${inner}\n\n# Kept\n</details>\n\nAfter`);
  expect(tokens.map(({ type }) => type).filter((type) => type !== "space")).toEqual([
    "paragraph",
    "details",
    "paragraph",
  ]);
  expect(ofType(tokens, "heading")).toEqual(["Kept"]);
});

test.each([
  ["Here:\n```py\nx = ", "1\n```\nDone", "```py\nx = "],
  ["Here:\n```py\nx = 1\n", "```\n\nThen\n```\ny\n```", "```py\nx = 1\n"],
  ["Here:\n```py\nx = ", "Going on:\n```py\nx = 1\n```", undefined],
  ["Here:\n```py\nx = ", "```\nx = 1\n```", undefined],
  ["So\n\n$$\na +", " b\n$$", "$$\na +"],
  ["So\n\n| a |\n|---|\n| 1", "0 |\n| 2 |", "| a |\n|---|\n| 1"],
  ["```\nx\n```\nIt was", " whole.", undefined],
])("after a cut in %j, the block that goes on in %j is found", (earlier, later, block) => {
  const at = cutBlock(earlier, later);
  expect(at === undefined ? at : earlier.slice(at)).toBe(block);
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
  "\\begin{align}\nx &= 1\n\\end{align}",
  "1. make\n   ```\n   all:\n   \tcc\n   ```",
  "<details>\n<summary>More</summary>\n\none\n\ntwo\n\nthree\n</details>",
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

test("an indented marker is held back until its item begins", () => {
  expect(ofType(new GrowingParser().parse("- item\n  -"), "heading")).toEqual([]);
  expect(ofType(new GrowingParser().parse("s1"), "text")).toEqual(["s1"]);
});
