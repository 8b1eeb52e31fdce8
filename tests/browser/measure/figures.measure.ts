// Prints the rows of the browser table in docs/performance.md. It asserts nothing about speed.
import { expect, test } from "../support/fixtures";
import { seedChat } from "../support/seed";
import { mainThread, row } from "./support";

const code = (lines: number) =>
  `\`\`\`python\n${Array.from({ length: lines }, (_, n) => `total_${n} = sum(row["value"] * ${n} for row in rows)  # step ${n}`).join("\n")}\n\`\`\``;
const table = (rows: number) =>
  `| Region | Orders | Revenue | Note |\n|---|--:|--:|---|\n${Array.from({ length: rows }, (_, n) => `| Region ${n} | ${n * 7} | ${n * 131} | **up** on \`Q${n % 4}\` |`).join("\n")}`;
const section = (lines: number, rows: number) =>
  `## Results\n\nHere is the **code**, and what it found.\n\n${code(lines)}\n\n${table(rows)}\n\n`;

const percent = (share: number) => `${Math.round(100 * share)}%`;

test("streaming", async ({ app, model, page }) => {
  const chunks =
    section(60, 30)
      .repeat(4)
      .match(/[\s\S]{1,12}/g) ?? [];
  // The provider's timer adds about a millisecond to each delay.
  await model.will([{ gate: "go" }, ...chunks.flatMap((text) => [{ text }, { delay_ms: 8 }])]);
  await app.send("Stream");
  const { wall, cpu } = await mainThread(page, async () => {
    await model.release("go");
    // Waits by the tab's title, since a locator would search the page as it grows.
    await page.waitForFunction(() => !document.title.startsWith("●"), null, { polling: 100, timeout: 0 });
  });
  await expect(app.reply.getByRole("table")).toHaveCount(4);
  // Counted as if the chunks had come on time, so that a late provider cannot flatter the figure.
  const busy = percent(cpu / Math.min(wall, chunks.length / 100));
  const rate = Math.round(chunks.length / wall);
  row("Main thread, streaming code and tables", `${busy} busy (${rate} chunks a second arrived)`, "25%");
});

test("a chat of 2,000 messages", async ({ app: _, page }) => {
  const address = await seedChat(page, 1000, (turn) =>
    turn % 5 ? `Answer ${turn}. ${"Some **more** words. ".repeat(20)}` : section(8, 4),
  );
  await page.goto(address);
  const opened = await page.waitForFunction(() => document.querySelector("article") && performance.now());
  row("Opening a chat of 2,000 messages", `${Math.round(Number(await opened.jsonValue()))} ms`);

  const list = page.getByRole("region", { name: "Messages" });
  await list.evaluate(async (element) => {
    while (element.querySelectorAll("article").length < 2000) {
      element.scrollTo(0, 0);
      await new Promise((later) => setTimeout(later, 50));
    }
    element.scrollTo(0, element.scrollHeight / 2);
    await new Promise((settled) => setTimeout(settled, 3000));
  });

  let frames: number[] = [];
  const { cpu } = await mainThread(page, async () => {
    frames = await list.evaluate(async (element) => {
      const times: number[] = [];
      while (times.length <= 600) {
        times.push(await new Promise(requestAnimationFrame));
        element.scrollBy(0, -50);
      }
      return times
        .slice(1)
        .map((time, index) => time - (times[index] ?? 0))
        .sort((a, b) => a - b);
    });
  });
  const percentile = (share: number) => frames[Math.floor(frames.length * share)]?.toFixed(1);
  const what = "Scrolling it with all 2,000 loaded";
  row(`${what}: main thread`, `${((1000 * cpu) / frames.length).toFixed(1)} ms a frame`, "16.7 ms");
  row(`${what}: between frames`, `${percentile(0.5)} ms median, ${percentile(0.95)} ms at 95%`);
});
