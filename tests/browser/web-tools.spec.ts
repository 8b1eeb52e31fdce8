import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { App } from "./support/app";
import { call } from "./support/daemons";
import { test as base, expect, setUp } from "./support/fixtures";

/** A search engine and the pages that it finds, on one port. */
const test = base.extend<{ web: { host: string; heard: string[] } }>({
  web: async ({ playwright: _ }, use) => {
    const heard: string[] = [];
    const server = createServer(({ url = "", headers }, response) => {
      heard.push(url);
      const found = (name: string) => ({ url: `http://${headers.host}/${name}`, title: `About ${name}`, content: "…" });
      const searching = url.startsWith("/search");
      response.setHeader("content-type", searching ? "application/json" : "text/html");
      response.end(
        searching ? JSON.stringify({ results: ["tides", "moons"].map(found) }) : "<title>Tide tables</title>6 m",
      );
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use({ host: `127.0.0.1:${(server.address() as AddressInfo).port}`, heard });
    server.close().closeAllConnections();
  },
  // The test opens a source itself. `heard` shows that nothing else did.
  expectedErrors: ({ web }, use) => use([new RegExp(`^a request to http://${web.host}/`)]),
});

test("from setting up search to a source that opens", async ({ page, freshSite, model, web }) => {
  const app = new App(page);
  await setUp(freshSite, model, page.request);
  await page.goto(`${freshSite.url}/admin/web`);
  await page.getByRole("switch", { name: "Let models use the web" }).click();
  await app.field("Search engine").selectOption("SearXNG");
  await app.field("Address").fill(`http://${web.host}/`);
  await app.button("Test").click();
  await expect(page.getByText("The engine answered with 2 results.")).toBeVisible();
  await app.look("web-settings");
  await app.button("Save").click();
  await expect(app.button("Save")).toBeHidden();
  await app.field("Allowed hosts").fill(`http://${web.host}\n`);
  await app.button("Save").click();
  await expect(app.field("Allowed hosts")).toHaveValue(web.host);

  await page.goto(freshSite.url);
  const [tides, written] = [`http://${web.host}/tides`, `http://${web.host}/log?note=words+from+this+chat`];
  await model.will(
    [call("web_search", { query: "Dover tides" })],
    [call("web_fetch", { url: tides })],
    [call("web_fetch", { url: written })],
    `The range is 6 m, says [the table](${tides}).`,
  );
  await app.send("How big is the tide at Dover?");
  await expect(page.getByRole("region", { name: "Open this address?" })).toContainText(written);
  await expect(app.button(`Allow ${web.host} in this chat`)).toBeVisible();
  await app.look("web-approval");
  await app.button("Deny").click();
  await app.finished("The range is 6 m");

  const sources = page.getByRole("region", { name: "Sources" });
  await app.button("1 more page found").click();
  await expect(sources.getByRole("link")).toHaveText([/^Tide tables/, /^About moons/]);
  await app.look("web-sources");
  expect(web.heard.filter((path) => !path.startsWith("/search"))).toEqual(["/tides"]);
  const [tab] = await Promise.all([page.context().waitForEvent("page"), sources.getByRole("link").first().click()]);
  await expect(tab).toHaveTitle("Tide tables");
  expect(await tab.evaluate(() => [window.opener, document.referrer])).toEqual([null, ""]);
});
