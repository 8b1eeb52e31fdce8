import type { Page } from "@playwright/test";

export const row = (what: string, figure: string, target = "") => console.log(`| ${what} | ${figure} | ${target} |`);

/** The seconds that `work` takes, and how many of them the main thread is on a CPU. */
export async function mainThread(page: Page, work: () => Promise<unknown>) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  const read = async () =>
    Object.fromEntries((await session.send("Performance.getMetrics")).metrics.map(({ name, value }) => [name, value]));
  const before = await read();
  await work();
  const after = await read();
  const spent = (name: string) => (after[name] ?? 0) - (before[name] ?? 0);
  return { wall: spent("Timestamp"), cpu: spent("ThreadTime") };
}
