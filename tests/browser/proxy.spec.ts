import { App, file } from "./support/app";
import { Site, SUB_PATH } from "./support/daemons";
import { expect, PASSWORD, post, setUp, test } from "./support/fixtures";

test("behind nginx at a sub-path, nothing leaves that path", async ({ page, context, visitor, model, sites }) => {
  const site = await Site.behindNginx();
  sites.push(site);
  const strays: string[] = [];
  context.on("request", (request) => {
    if (request.url().startsWith("http") && !request.url().startsWith(site.url)) strays.push(request.url());
  });
  const app = new App(page);
  await page.goto(site.setupLink);
  await expect(app.button("Create account")).toBeVisible();
  await setUp(site, model, page.request);
  await page.goto(`${site.url}/`);

  await app.pick(app.button("Attach files"), [file("a#b 中.txt", "kept")]);
  await model.will([{ text: "First" }, { gate: "seen" }, { text: " \\(x^2\\)\n\n```python\nimport os\n```" }]);
  await app.send("Hello");
  await expect(page).toHaveURL(new RegExp(`${SUB_PATH}/c/`));
  await expect(app.reply).toContainText("First");
  await model.release("seen");
  await app.finished();

  // From a deep address: scripts and styles that load late, fonts, and the highlighter's worker.
  await page.reload();
  await expect(app.reply.locator(".katex")).toBeVisible();
  await expect(app.reply.locator(".hljs-keyword")).toHaveText("import");
  expect(await app.stored("a#b 中.txt")).toBe("kept");
  await app.go("New chat");
  await expect(page).toHaveURL(`${site.url}/`);

  expect((await context.cookies()).map(({ path }) => path)).toEqual([SUB_PATH, SUB_PATH]);
  await page.goto("about:blank");
  await context.clearCookies();
  await page.goto(`${site.url}/login`);
  await app.field("Username").fill("admin");
  await app.field("Password").fill(PASSWORD);
  await app.button("Log in").click();
  await expect(app.composer).toBeVisible();
  expect(strays).toEqual([]);

  // Addresses for others follow `public_url`, whichever way the admin came.
  const direct = site.upstream + SUB_PATH;
  await post(visitor.page.request, `${direct}/api/v1/login`, { username: "admin", password: PASSWORD });
  await visitor.page.goto(`${direct}/admin/users`);
  await visitor.button("Invite someone").click();
  await visitor.button("Make link").click();
  await expect(visitor.dialog).toContainText(`${site.url}/join#`);
  await post(page.request, `${site.url}/api/v1/admin/mcp-servers`, { name: "wiki", url: model.url });
  await visitor.page.goto(`${direct}/admin/mcp`);
  await visitor.choose("Actions for wiki", "Edit");
  await expect(visitor.dialog).toContainText(`${site.url}/settings/connections`);
});
