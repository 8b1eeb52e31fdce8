import { gzipSync } from "node:zlib";
import { call } from "./support/daemons";
import { expect, test } from "./support/fixtures";
import { seedChat } from "./support/seed";

const REPLY = `## Results

It costs $1.50 and $2.00, beside \\(x^2\\) and $$e^{i\\pi} + 1 = 0$$

| Region | Revenue |
|---|--:|
| North &amp; East | 2,700 |

- [x] Totals
- [ ] Forecast, see [the notes](https://example.com/notes) or [the chart](chart.svg)

\`\`\`python
def total(rows):
    return sum(row["revenue"] for row in rows)  # a long line, which scrolls by itself on a narrow screen
\`\`\`

\`\`\`mermaid
flowchart LR
  Upload --> Approve --> Run
\`\`\`

![Chart](/workspace/chart.svg) ![Tracker](https://example.com/pixel.png?secret=1)

<img src="https://example.com/raw.png" onerror="document.title = 'ran'"> [bad](javascript:alert(1))`;

const CHART = `<svg xmlns="http://www.w3.org/2000/svg" width="240" height="80"><path d="M20 70V30h50v40zm80 0V10h50v60z" fill="teal"/></svg>`;

test("a reply shows code, tables, maths, diagrams and workspace images, and nothing from elsewhere", async ({
  app,
  model,
}) => {
  await model.will([call("workspace_write", { path: "chart.svg", content: CHART })], REPLY);
  await app.send("Show me <b>everything</b>");
  await app.finished();
  const { reply, page } = app;

  await expect(page.getByRole("article", { name: "You" })).toContainText("<b>everything</b>");
  await expect(reply.locator(".katex")).toHaveCount(2);
  await expect(reply).toContainText("It costs $1.50 and $2.00, beside");
  await expect(reply.getByRole("cell", { name: "North & East" })).toBeVisible();
  await expect(reply.locator(".hljs-keyword").first()).toHaveText("def");
  await expect(reply.getByRole("img", { name: "Chart" })).toHaveJSProperty("naturalWidth", 240);
  await expect(reply.getByRole("img", { name: "Diagram" })).toBeVisible();
  await expect(reply.getByRole("link", { name: "the notes (example.com)" })).toBeVisible();
  await expect(reply).toContainText("Remote image not loaded: Tracker (example.com)");
  await expect(reply).toContainText('<img src="https://example.com/raw.png"');
  await expect(reply.getByRole("link", { name: "bad" })).toHaveCount(0);
  await app.look("markdown-end");

  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await app.button("Copy code").click();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(/^def total\(rows\):\n {4}return/);
  await reply.getByRole("heading").scrollIntoViewIfNeeded();
  await app.look("markdown");

  await app.button("the chart").click();
  await expect(app.pane.getByRole("img", { name: "chart.svg" })).toBeVisible();
});

test("streaming keeps the reader's place and selection", async ({ app, model, page }) => {
  const lines = (name: string) => Array.from({ length: 40 }, (_, index) => `${name} ${index}`).join("\n\n");
  await model.will([
    { text: `${lines("First")}\n\nKeep **this` },
    { gate: "select" },
    { text: ` selected** please\n\n${lines("Second")}` },
    { gate: "end" },
    { text: `\n\n${lines("Third")}` },
  ]);
  await app.send("Go on at length");
  const half = app.reply.locator("strong");
  await expect(half).toHaveText("this");
  await expect(half).toBeInViewport();

  await half.evaluate((element) =>
    getSelection()?.setBaseAndExtent(element.firstChild as Node, 0, element.firstChild as Node, 4),
  );
  await model.release("select");
  await expect(app.reply).toContainText("Second 39");
  await expect(app.button("Go to the end")).toBeVisible();
  await expect(half).toBeInViewport();
  expect(await page.evaluate(() => String(getSelection()))).toBe("this");

  await page.evaluate(() => getSelection()?.removeAllRanges());
  await app.button("Go to the end").click();
  await model.release("end");
  await expect(page.getByText("Third 39")).toBeInViewport();
});

test("a chat with text and a table needs at most 250 KB of compressed script @desktop", async ({ app, page }) => {
  const address = await seedChat(page, 1, () => "Some **text**.\n\n| A | B |\n|---|--:|\n| a | 1 |");
  // The page before may still be loading scripts of its own.
  await page.goto("about:blank");
  const sizes: Promise<number>[] = [];
  page.on(
    "response",
    (response) => response.url().endsWith(".js") && sizes.push(response.body().then((body) => gzipSync(body).length)),
  );
  await page.goto(address);
  await app.finished();
  const kilobytes = Math.round((await Promise.all(sizes)).reduce((sum, size) => sum + size) / 1000);
  console.log(`Script for a chat: ${kilobytes} KB with gzip`);
  expect(kilobytes).toBeLessThanOrEqual(250);
});
