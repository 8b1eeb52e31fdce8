import type { Route } from "@playwright/test";
import { App } from "./support/app";
import { call } from "./support/daemons";
import { expect, PASSWORD, post, test } from "./support/fixtures";
import { seedChat } from "./support/seed";

test("a draft keeps its options, and a temporary one stays temporary and unstored", async ({ app, model, page }) => {
  await model.will("First", "Between us");
  await app.send("Elsewhere");
  await app.finished();
  await app.go("New chat");
  await app.button(/fake-model/).click();
  await page.getByRole("menuitemradio", { name: /spare-model/ }).click();
  await app.button(/^Instructions/).click();
  await app.field("Instructions").fill("Answer in verse");
  await page.keyboard.press("Escape");
  await expect(app.dialog).toContainText("Discard your changes?");
  await app.look("discard");
  await app.button("Save").click();
  await app.composer.fill("A draft");
  await page.reload();

  await app.button("Temporary chat").click();
  await app.composer.fill("A secret");
  await app.go(/A scripted chat/);
  await app.finished("First");
  await page.goBack();
  await expect(app.composer).toHaveValue("A secret");
  await app.composer.fill("A secret, still");
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toMatch(/secret|verse/);
  await app.button("Send").click();
  await app.finished("Between us");
  await expect(app.button("Erase now")).toBeVisible();
  expect(await model.lastRequest()).toMatch(/spare-model.*Answer in verse/);

  await app.go("New chat");
  await expect(app.button("Temporary chat")).toHaveAttribute("aria-pressed", "false");
});

test("double clicks count once, and typing on a slow link stays in one chat @desktop", async ({ app, model, page }) => {
  await model.will("One", [{ text: "Two" }, { gate: "two" }, { text: " whole" }], "Three");
  let arrive = () => {};
  const arrived = new Promise<void>((resolve) => {
    arrive = resolve;
  });
  await page.route("**/chats/*/messages", (route) => arrived.then(() => route.fallback()));
  await app.composer.fill("Hello");
  await page.keyboard.press("Enter");
  await page.keyboard.type("and ");
  arrive();
  await page.keyboard.type("then some more", { delay: 40 });
  await app.finished("One");
  await expect(app.composer).toHaveValue("and then some more");

  // The second half of this double click comes when Stop has taken Send's place.
  await app.button("Send").click();
  await expect(app.composer).toHaveValue("");
  await expect(app.reply).toContainText("Two");
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await model.release("two");
  await app.finished("Two whole");
  await app.button("Regenerate", app.reply).dblclick();
  await app.finished("Three");
  await expect(app.reply).toContainText("2 / 2");

  await model.will([call("run_command", { command: "true" })], "Not run");
  await app.send("Run it");
  await expect(app.button(/^Deny$/)).toHaveAttribute("aria-disabled", "false");
  await app.button(/^Deny$/).dblclick();
  await app.finished("Not run");
  await app.go("New chat");
  await expect(app.composer).toHaveValue("");
});

test("a message is not sent if a tool could not be switched off for it @desktop", async ({
  app,
  model,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 502/);
  await model.will("Hello.");
  await app.send("Hi");
  await app.finished("Hello.");
  const held = new Promise<Route>((hold) =>
    page.route(app.chatUrl, (route) => (route.request().method() === "PATCH" ? hold(route) : route.fallback())),
  );
  await app.button("Tools").click();
  await page.getByRole("switch", { name: "Commands" }).click();
  await page.keyboard.press("Escape");
  await app.composer.fill("Without commands");
  await app.button("Send").click();
  await (await held).fulfill({ status: 502, body: "" });
  await expect(page.getByRole("main").getByRole("alert")).toContainText("502");
  await expect(app.composer).toHaveValue("Without commands");
});

test("the focus stays where the work is @desktop", async ({ app, model, page }) => {
  await model.will("A needle", "Again", "Edited");
  await expect(app.composer).toBeFocused();
  await app.go("New chat");
  await expect(app.composer).toBeFocused();
  await app.send("Hello");
  await app.finished();
  await app.button("Regenerate").click();
  await app.finished("Again");
  await expect(app.composer).toBeFocused();
  await app.button("Previous version").click();
  await expect(app.button("Next version")).toBeFocused();

  await app.button("Edit message").click();
  await page.keyboard.press("Escape");
  await expect(app.button("Edit message")).toBeFocused();
  await page.keyboard.press("Enter");
  await page.keyboard.type(" there\n");
  await app.finished("Edited");
  await expect(app.composer).toBeFocused();
  await app.choose("Chat actions", "Rename");
  await expect(app.field("Title")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(app.composer.or(app.button("Chat actions")).and(page.locator(":focus"))).toBeVisible();

  await page.keyboard.press("Control+k");
  await expect(page.getByRole("combobox")).toBeFocused();
  await page.keyboard.type("needle\n");
  await app.finished("A needle");
  await app.button("Switch back").click();
  await app.finished("Edited");
});

test("another version opens in place, and Back closes the pane", async ({ app, model, page }) => {
  await page.goto(await seedChat(page, 30, (turn) => `Answer ${turn}`));
  const { items } = await (await page.request.get(app.chatUrl.replace(/\/[^/]+$/, ""))).json();
  const { earlier } = await (await page.request.get(app.chatUrl)).json();
  await model.will("Another way");
  await page.request.post(`${app.chatUrl}/regenerate`, { data: { message: earlier } });
  await app.finished("Another way");
  await app.button("Previous version").click();
  await expect(page.getByText("Answer 29")).toBeAttached();
  await expect(page.getByText("Answer 9", { exact: true })).toBeInViewport();

  await app.button("Workspace").click();
  await expect(app.pane).toBeVisible();
  await page.goBack();
  await expect(app.pane).toBeHidden();
  await expect(page).toHaveURL(new RegExp(items[0].id));
  await app.choose("Chat actions", "Archive");
  await expect(page.getByText("This chat is archived.")).toBeVisible();
  await app.look("archived");
});

test("a folder's deletion counts its files, and a long error wraps", async ({ app, model }) => {
  const write = (name: string) => call("workspace_write", { path: `old/${name}`, content: name });
  const missing = call("workspace_read", { path: `${"a long name ".repeat(15)}.txt` });
  await model.will(["a", "b", "c", "d"].map(write), [call("workspace_delete", { path: "old" }), missing], "Done");
  await app.send("Tidy up");
  await app.finished("Done");
  await app.button(/^Wrote 4 files, deleted 4 files, 1 step failed/).click();
  await app.button(/^Read a long name/).click();
  const output = app.reply.getByRole("region", { name: "Output" });
  expect(await output.evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0);
});

test("every tab follows a logout, and none acts for the next user @desktop", async ({
  app,
  model,
  page,
  context,
  shared,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 401/);
  await model.will("Private");
  await app.send("Mine");
  await app.finished();
  const other = new App(await context.newPage());
  await other.page.goto(shared.site.url);
  await other.choose(/^Account/, "Log out");
  await expect(app.button("Log in")).toBeVisible();
  await expect(page.getByText("Private")).toBeHidden();
  await other.page.close();

  // A login that no tab announces, as when the page was asleep.
  const logIn = async (username: string) => {
    await post(shared.admin, `${shared.site.url}/api/v1/admin/users`, { username, password: PASSWORD });
    await post(page.request, `${shared.site.url}/api/v1/login`, { username, password: PASSWORD });
  };
  await logIn("earlier");
  await page.goto(shared.site.url);
  await app.composer.fill("For my own account");
  await logIn("later");
  await app.button("Send").click();
  await expect(app.button("Account: later")).toBeVisible();
  await expect(app.composer).toHaveValue("");
  expect((await (await page.request.get(`${shared.site.url}/api/v1/chats`)).json()).items).toEqual([]);
});
