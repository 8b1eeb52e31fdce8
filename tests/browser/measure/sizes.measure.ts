// Prints how long screens keep the main thread busy, at a usual size and at ten times that.
import type { Locator, Page } from "@playwright/test";
import { App } from "../support/app";
import { command } from "../support/daemons";
import { expect, PASSWORD, post, setUp, test } from "../support/fixtures";
import { seedChat } from "../support/seed";
import { mainThread, row } from "./support";

const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, at) => make(at));

/** From `action` until the page is drawn with `text` in `selector`. A locator would search the whole page meanwhile. */
async function time(page: Page, what: string, action: () => Promise<unknown>, selector: string, text = "") {
  const { cpu } = await mainThread(page, async () => {
    await action();
    await page.waitForFunction(
      ({ selector, text }) => [...document.querySelectorAll(selector)].some((it) => it.textContent?.includes(text)),
      { selector, text },
      { polling: 100, timeout: 60_000 },
    );
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
  });
  row(what, `${Math.round(1000 * cpu)} ms`);
}

/** Finds the element now, so that the search is not timed. */
async function click(locator: Locator) {
  const element = await locator.elementHandle();
  return async () => element?.evaluate((it: HTMLElement) => it.click());
}

/** Goes there without loading the app again. */
const visit = (page: Page, address: string) => () => page.evaluate((to) => history.pushState(null, "", to), address);

for (const scale of [1, 10]) {
  test(`steps and a shared chat, times ${scale}`, async ({ app, page, shared }) => {
    const [api, count] = [`${shared.site.url}/api/v1`, 50 * scale];
    const long = await seedChat(page, 100 * scale, (turn) => `Answer ${turn}. ${"Some **more** words. ".repeat(20)}`);
    const share = await post(page.request, `${long.replace("/c/", "/api/v1/chats/")}/shares`, { with: ["admin"] });
    const open = visit(page, `/s/${share.id}`);
    await time(page, `Open a shared chat of ${200 * scale} messages`, open, "article", "Answer");

    const parts = times(count, (at) => [
      { type: "text", text: `Now **part ${at}**, which is in \`src/${at}.py\`.` },
      {
        type: "tool",
        call: `${at}`,
        tool: "run_command",
        arguments: { command: `pytest tests/${at}` },
        started: true,
        live_output: "",
        result: { ok: true, output: "a test passed\n".repeat(500), duration_ms: 5 },
      },
    ]).flat();
    const messages = [{ id: 1, role: "assistant", status: "completed", outcome: {}, created_at: 1, parts }];
    const chat = { id: "steps", title: "Steps" };
    await post(page.request, `${api}/me/import`, { format: "bulkhead-chat", version: 1, chat, messages });
    const [{ id }] = (await (await page.request.get(`${api}/chats?q=Steps`)).json()).items;
    await time(page, `Open a chat of ${count} steps`, visit(page, `/c/${id}`), "article", `part ${count - 1}`);
    await expect(app.reply).toContainText("part 0");
  });

  test(`files and a diff, times ${scale}`, async ({ app, page, model }) => {
    const [files, lines] = [1000 * scale, 2000 * scale];
    const make = `mkdir many; seq -f 'many/file%.0f.txt' ${files} | xargs touch; seq ${lines} > big.txt`;
    await model.will([command(make)], "Made.", [command("sed -i '0~5s/$/ changed/' big.txt")], "Changed.");
    await app.send("Make them");
    await app.button("Allow in this chat").click();
    await app.finished("Made.");
    await app.send("Change it");
    await app.finished("Changed.");
    const review = await click(app.button("Review", app.reply));
    await time(page, `Open a diff of ${lines} lines, a fifth changed`, review, "[role=dialog]", "5 changed");
    await page.keyboard.press("Escape");

    await app.button("Workspace").click();
    await time(page, `Open a folder of ${files} files`, await click(app.button("many")), "aside li li", "file1.txt");
    await expect(app.pane.locator("li li button[aria-haspopup]")).toHaveCount(1000);
    const add = () => page.request.put(`${app.chatUrl}/files/many/added.txt`, { data: "a" });
    await time(page, "Show a file that is added to it", add, "aside li li", "added.txt");
  });

  test(`the sidebar, times ${scale}`, async ({ app, page, shared, model }) => {
    const [api, count] = [`${shared.site.url}/api/v1`, 100 * scale];
    for (const _ of times(count, String)) await post(page.request, `${api}/chats`, { model: "fake/fake-model" });
    await page.reload();
    const links = (await app.sidebar()).locator("a[href^='/c/']");
    await expect(links.first()).toBeVisible();
    for (let shown = await links.count(); shown < count; shown = await links.count()) {
      await app.button("Show more").click();
      await expect(links).not.toHaveCount(shown);
    }
    await links.last().click();
    await expect(app.composer).toBeVisible();
    await model.will("Hello.");
    const send = () => post(page.request, `${app.chatUrl}/messages`, { text: "Hi" });
    await time(
      page,
      `Go on with the last of ${count} chats in the sidebar`,
      send,
      "nav li:first-child a[aria-current]",
      "A scripted chat",
    );
  });

  test(`the admin's pages, times ${scale}`, async ({ page, freshSite, model }) => {
    const [app, api, count] = [new App(page), `${freshSite.url}/api/v1/admin`, 50 * scale];
    await setUp(freshSite, model, page.request);
    for (const at of times(count, String)) {
      await post(page.request, `${api}/users`, { username: `person${at}`, password: PASSWORD });
    }
    await page.goto(`${freshSite.url}/admin/groups`);
    await time(
      page,
      `Choose a group's members among ${count}`,
      await click(app.button("Add group")),
      "[role=dialog]",
      "person1",
    );
    await page.keyboard.press("Escape");
    for (const name of ["users", "storage"]) {
      await page.goto(`${freshSite.url}/admin/groups`);
      await expect(app.button("Add group")).toBeVisible();
      await time(
        page,
        `The admin's ${name} page, with ${count} people`,
        visit(page, `/admin/${name}`),
        "main",
        "person1",
      );
    }
  });
}
