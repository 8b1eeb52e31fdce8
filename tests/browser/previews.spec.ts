import { App } from "./support/app";
import { call, Site } from "./support/daemons";
import { expect, setUp, test } from "./support/fixtures";
import { showPage, withoutOwnSites } from "./support/previews";

const shop = (top: string) => ({
  "shop/index.html": `<!doctype html><link rel="stylesheet" href="${top}shop.css"><h1>Shop</h1><p></p>
    <form action="thanks.html"><input name="who" aria-label="Name"><button>Order</button></form>
    <script type="module" src="${top}shop.js"></script>`,
  "shop/shop.css": "h1 { color: teal }",
  "shop/shop.js": `localStorage.visits = Number(localStorage.getItem("visits")) + 1;
    const { item } = await (await fetch("stock.json")).json();
    document.querySelector("p").textContent = item + ", visit " + localStorage.visits + ", " + document.compatMode;`,
  "shop/stock.json": '{ "item": "Tea" }',
  "shop/thanks.html": "<h1>Thanks</h1>",
});

async function order(app: App) {
  await expect(app.preview.getByRole("heading")).toHaveCSS("color", "rgb(0, 128, 128)");
  await app.preview.getByLabel("Name").fill("Ann");
  await app.preview.getByRole("button").click();
  await expect(app.preview.getByRole("heading")).toHaveText("Thanks");
  await expect(app.field("Address in the preview")).toHaveValue("/shop/thanks.html?who=Ann");
}

test("a page has absolute paths, its neighbours, forms and storage, and follows changes", async ({ app, model }) => {
  await showPage(app, model, shop("/"));
  await expect(app.preview.locator("p")).toHaveText("Tea, visit 1, CSS1Compat");
  await app.look("page");
  await app.page.request.put(`${app.chatUrl}/files/shop/stock.json`, { data: '{ "item": "Rice" }' });
  await expect(app.preview.locator("p")).toHaveText("Rice, visit 2, CSS1Compat");
  await app.button("All files").click();
  await app.pane.getByRole("listitem").getByText("index.html", { exact: true }).click();
  await expect(app.preview.locator("p")).toHaveText("Rice, visit 3, CSS1Compat");
  await order(app);

  // The form added an entry to the browser's history, after the pane's own.
  await app.button("Close workspace").click();
  await expect.poll(() => app.page.evaluate(() => history.state?.pane)).toBeUndefined();
});

test("a page's errors are shown, and one click sends them to the model", async ({ app, model, expectedErrors }) => {
  expectedErrors.push(/Chart is not defined/, /status of 404/, /127\.0\.0\.1:\d+\/chart\.js/);
  const library = new URL("/chart.js", model.url);
  await showPage(app, model, {
    "chart.html": `<script src="${library}"></script><img src="logo.png" alt=""><h1>Sales</h1>\n<script>new Chart()</script>`,
  });
  const errors = app.pane.getByRole("region", { name: "Errors in the page" });
  await expect(errors).toContainText(`Blocked ${library}: a preview can load only its own files`);
  await expect(errors).toContainText("/logo.png answered with status 404.");
  await expect(errors).toContainText(/ReferenceError: Chart is not defined\s+at \/chart\.html:2/);
  await app.look("page-errors");

  await model.will([call("workspace_write", { path: "chart.html", content: "<h1>Mended</h1>" })], "Fixed.");
  await app.button("Send to the model").click();
  await expect(app.preview.getByRole("heading")).toHaveText("Mended");
  await expect(errors).toBeHidden();
  expect(await model.lastRequest()).toMatch(/not the user's words:.*Chart is not defined/);
  await app.button("Close workspace").click();
  await app.finished("Fixed.");
  await app.button("Errors in chart.html").click();
  await expect(app.page.getByText("Chart is not defined")).toBeVisible();
  await app.look("page-errors-sent");
});

test("without a site of its own, a page is shown under a path @desktop", async ({ app, model, expectedErrors }) => {
  expectedErrors.push(/ERR_FAILED/);
  await withoutOwnSites(app.page);
  await showPage(app, model, shop(""));
  await expect(app.preview.locator("p")).toHaveText("Tea, visit 1, CSS1Compat");
  await expect(app.pane).toContainText("This preview has no site of its own");
  await app.look("page-opaque");
  await order(app);
});

test("behind nginx, a page has a site under the preview domain, and WebSockets pass @desktop", async ({
  page,
  model,
  sites,
}) => {
  const site = await Site.behindNginx();
  sites.push(site);
  await setUp(site, model, page.request);
  await page.goto(`${site.url}/`);
  const app = new App(page);
  await showPage(app, model, shop("/"));
  await expect(app.preview.locator("p")).toHaveText("Tea, visit 1, CSS1Compat");
  expect(await app.preview.locator("p").evaluate(() => location.hostname)).toMatch(/^\w{32}\.previews\.localhost$/);
  await order(app);

  await app.button("All files").click();
  await app.button("Terminal").click();
  await expect(app.pane.locator(".xterm-rows")).toContainText("/workspace $");
});

test("a browser that cannot hold a page in asks before it shows one @desktop", async ({ app, model }) => {
  // Such a browser ignores the header.
  await app.page.context().route("**/.bulkhead/ready", async (route) => {
    const url = new URL(route.request().url());
    const host = url.host;
    url.hostname = "127.0.0.1";
    const response = await route.fetch({ url: url.href, headers: { host } });
    return route.fulfill({ body: await response.text(), contentType: "text/html" });
  });
  let asked = false;
  app.page.on("request", (request) => {
    asked ||= request.url().includes(".localhost:") && request.url().endsWith("/a.html");
  });
  await showPage(app, model, { "a.html": "<h1>Hello</h1>" });
  await expect(app.pane).toContainText("Show this chat's pages?");
  await app.look("page-ask");
  expect(asked).toBe(false);
  await app.button("Show them").click();
  await expect(app.preview.getByRole("heading")).toHaveText("Hello");
});
