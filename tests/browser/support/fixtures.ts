import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type APIRequestContext, type BrowserContext, test as base, expect } from "@playwright/test";
import { App } from "./app";
import { Model, Site, SUB_PATH } from "./daemons";

export { expect };
export const PASSWORD = "correct horse battery";

export async function post(request: APIRequestContext, url: string, data: object) {
  const response = await request.post(url, { data });
  expect(response.ok(), await response.text()).toBe(true);
  return response.status() === 204 ? undefined : response.json();
}

/** Makes the admin and the provider, and turns commands on. `request` is then logged in as that admin. */
export async function setUp(site: Site, model: Model, request: APIRequestContext) {
  const api = `${site.url}/api/v1`;
  await post(request, `${api}/setup`, { token: site.setupLink.split("#")[1], username: "admin", password: PASSWORD });
  const provider = { name: "fake", kind: "openai-chat", base_url: model.url, models: ["fake-model", "spare-model"] };
  await post(request, `${api}/admin/providers`, provider);
  const settings = { commands: { enabled: true }, subagents: { enabled: true } };
  await expect(await request.patch(`${api}/admin/settings`, { data: settings })).toBeOK();
}

interface TestFixtures {
  /** A new member of the shared site, logged in, on a new chat. */
  app: App;
  /** Someone else, in a browser of their own. */
  visitor: App;
  /** A site of this test's own, with no account yet. */
  freshSite: Site;
  /** Browsers depend on this, so that no site stops under a page that is still being watched. */
  sites: Site[];
  /** Console errors that the test causes on purpose. Any other fails it. */
  expectedErrors: RegExp[];
}

interface WorkerFixtures {
  model: Model;
  shared: { site: Site; admin: APIRequestContext };
}

let members = 0;

export const test = base.extend<TestFixtures, WorkerFixtures>({
  model: [
    async ({ playwright: _ }, use) => {
      const model = await Model.start();
      await use(model);
      await model.stop();
    },
    { scope: "worker" },
  ],

  shared: [
    async ({ playwright, model }, use) => {
      const site = await Site.start();
      try {
        const admin = await playwright.request.newContext();
        await setUp(site, model, admin);
        await use({ site, admin });
      } finally {
        await site.stop();
      }
    },
    { scope: "worker" },
  ],

  sites: async ({ playwright: _ }, use) => {
    const sites: Site[] = [];
    await use(sites);
    for (const site of sites) await site.stop();
  },

  freshSite: async ({ sites }, use) => {
    const site = await Site.start();
    sites.push(site);
    await use(site);
  },

  expectedErrors: ({ playwright: _ }, use) => use([]),

  context: async ({ context, model, expectedErrors, sites: _ }, use) => {
    await model.reset();
    await watch(context, expectedErrors, () => use(context));
  },

  visitor: async ({ browser, expectedErrors, sites: _ }, use) => {
    const context = await browser.newContext();
    await watch(context, expectedErrors, async () => use(new App(await context.newPage())));
    await context.close();
  },

  app: async ({ page, shared: { site, admin } }, use) => {
    const account = { username: `member${++members}`, password: PASSWORD };
    await post(admin, `${site.url}/api/v1/admin/users`, account);
    await post(page.request, `${site.url}/api/v1/login`, account);
    await page.goto(site.url);
    await use(new App(page));
  },
});

/** Fails on a console error or a request to another origin than the panel's or a preview's. */
async function watch(context: BrowserContext, expectedErrors: RegExp[], journey: () => Promise<void>) {
  const faults: string[] = [];
  context.on("console", (message) => {
    if (message.type() === "error") faults.push(`${message.text()} at ${message.location().url}`);
  });
  context.on("weberror", (error) => faults.push(String(error.error().stack)));
  context.on("request", (request) => {
    const [url, page] = [new URL(request.url()), context.pages()[0]?.url() ?? ""];
    const foreign = url.protocol.startsWith("http") && page.startsWith("http") && url.origin !== new URL(page).origin;
    if (foreign && !url.hostname.endsWith(".localhost")) faults.push(`a request to ${url}`);
  });
  // The real route would dial this machine's usual model ports, which are not the test's.
  await context.route("**/admin/providers/find-local", (route) => route.fulfill({ json: { items: [] } }));
  if (process.env.BULKHEAD_WEB_OVERRIDE) await serveInstead(context, process.env.BULKHEAD_WEB_OVERRIDE);
  await journey();
  expect(faults.filter((fault) => !expectedErrors.some((pattern) => pattern.test(fault)))).toEqual([]);
}

/** Tries a new build of the app, under the panel's own headers, without building the panel again. */
async function serveInstead(context: BrowserContext, folder: string) {
  // A page that came from no address counts as public, and could not frame a preview on loopback.
  await context.grantPermissions(["local-network-access"]);
  return context.route(/^http:\/\/[\d.:]+\/(?!api\/|previews\/)/, async (route) => {
    const { pathname } = new URL(route.request().url());
    const base = pathname.startsWith(SUB_PATH) ? SUB_PATH : "";
    if (pathname.startsWith(`${base}/api/`)) return route.fallback();
    const path = join(folder, pathname.slice(base.length));
    // No route sees the end of a redirect, so that page is the panel's own, and asks for its own assets.
    if (pathname.startsWith(`${base}/assets/`)) return existsSync(path) ? route.fulfill({ path }) : route.fallback();
    const response = await route.fetch({ maxRedirects: 0 });
    const policy = response.headers()["content-security-policy"];
    if (!policy) return route.fulfill({ response });
    const body = readFileSync(join(folder, "index.html"), "utf8").replaceAll('="/assets/', `="${base}/assets/`);
    return route.fulfill({ body, contentType: "text/html", headers: { "content-security-policy": policy } });
  });
}
