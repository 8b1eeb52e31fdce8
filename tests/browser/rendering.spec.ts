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

const NOTES = String.raw`Bake 10~15 minutes at 180~200 degrees[^1], with 5 $\mu$m of H<sub>2</sub>O.

\begin{align} a &= b \label{one} \end{align}

| Event | Chance | Why it is so |
|---|---|---|
| $P(A|B)$ | =1+1 | A sentence that is long enough to need several words on each line |

<details><summary>More</summary>

Folded **away**
</details>

[^1]: In a fan oven.

~~~mermaid
flowchart LR
  A[Receive the order] --> B[Check the stock] --> C[Take the payment] --> D[Pack the goods] --> E[Ship the parcel] --> F[Confirm delivery] --> G[Ask for a review]
~~~

1. Save this:
   ~~~make
   all:
   `;

test("notes, units and wide figures can be read and copied, and cut code goes on as code", async ({
  app,
  model,
  page,
}) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const copied = (type = "text/plain") =>
    page.evaluate(async (type) => (await (await navigator.clipboard.read())[0]?.getType(type))?.text(), type);
  await model.will({ steps: [{ text: `${NOTES}\tcc ` }], finish_reason: "length" }, "a.c\n   ~~~\n\nThat is **all**.");
  await app.send("Notes, please");
  await app.button("Continue").click();
  await app.finished("That is all.");
  await app.button("Copy code", app.reply).click();
  expect(await copied()).toBe("all:\n\tcc a.c");

  const first = page.getByRole("article", { name: "Reply" }).first();
  const diagram = first.getByRole("img", { name: "Diagram" });
  await diagram.scrollIntoViewIfNeeded();
  const height = async () => (await diagram.boundingBox())?.height ?? 0;
  await expect.poll(height).toBeGreaterThan(45);
  const before = await height();
  await app.button("Zoom in").click();
  expect(await height()).toBeGreaterThan(before * 1.4);
  await app.look("wide-diagram");

  await app.button("Copy table").click();
  expect(await copied()).toContain("| $P(A|B)$ | =1+1 |");
  expect(await copied("text/html")).toMatch(/>\$P\(A\|B\)\$<\/td><td[^>]*>'=1\+1</);
  expect((await first.getByRole("cell").last().boundingBox())?.width).toBeGreaterThan(180);
  await expect(first.getByText("Folded")).toBeHidden();
  await first.getByText("More").click();
  await expect(first.getByText("Folded away")).toBeVisible();
  await expect(first.getByRole("note")).toHaveText("[1] In a fan oven.");
  await expect(first.locator(".katex")).toHaveCount(3);
  await expect(first.locator(".katex-display .katex-html")).toHaveText(/^a\W*=b\W*$/);

  await first.getByText(/^Bake/).selectText();
  await page.keyboard.press("Control+c");
  expect((await copied())?.trim()).toBe(String.raw`Bake 10~15 minutes at 180~200 degrees[1], with 5 $\mu$m of H2O.`);
  await expect(first.locator(".katex")).toHaveCount(3);
  await app.look("notes");
});
