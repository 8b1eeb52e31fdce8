import { file } from "./support/app";
import { call } from "./support/daemons";
import { expect, PASSWORD, post, test } from "./support/fixtures";

test("a project is filled, chatted in, shared and withdrawn", async ({
  app,
  page,
  model,
  shared,
  visitor: guest,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 404/);
  await app.button("New project", await app.sidebar()).click();
  await app.field("Name").fill("Harbour office");
  await app.button("Create").click();
  await expect(page.getByRole("heading", { name: "Harbour office" })).toBeVisible();
  const projectUrl = page.url();
  await app.look("project-empty");

  await app.button("Edit").click();
  await app.dialog.getByLabel("Instructions").fill("Quote fees in euros.\nName the document that you used.");
  await app.button("Save").click();
  await expect(app.dialog).toBeHidden();
  const name = "收费 #1 (最终版).txt";
  await app.pick(app.button("Add documents"), [file(name, "Mooring is 30."), file("logo.bin", "\0\x01")]);
  await expect(page.getByText(/^Not searchable/)).toBeVisible();
  await app.pick(app.button("Add documents"), [file(name, "Mooring is 40 a night.")]);
  await app.button("Replace").click();
  await expect(page.getByText(/^22 /)).toBeVisible();
  expect((await app.download(page.getByRole("link", { name }))).name).toBe(name);

  await page.getByRole("link", { name: "Start a chat" }).click();
  await expect(page.getByRole("link", { name: "Project: Harbour office" })).toBeVisible();
  await app.look("project-new-chat");
  await model.will([call("project_search", { query: "mooring" })], "It is €40.");
  await app.send("What does mooring cost?");
  await app.finished("It is €40.");
  expect(await model.lastRequest()).toMatch(/Quote fees in euros.*40 a night/);
  await app.look("project-chat");
  await app.button("Chat actions").click();
  await page.getByRole("menuitemradio", { name: "No project" }).click();
  await expect(page.getByRole("link", { name: "Project: Harbour office" })).toBeHidden();
  await app.button("Chat actions").click();
  await page.getByRole("menuitemradio", { name: "Harbour office" }).click();
  await page.getByRole("link", { name: "Project: Harbour office" }).click();
  await expect(page.getByRole("main").getByRole("link", { name: "A scripted chat" })).toBeVisible();
  await app.look("project");

  const account = { username: `guest-${test.info().project.name}`, password: PASSWORD };
  await post(shared.admin, `${shared.site.url}/api/v1/admin/users`, account);
  await app.button("Share").click();
  await app.field("Username or group").fill(account.username);
  await app.button("Add").click();
  await expect(app.field(`Role of ${account.username}`)).toHaveValue("viewer");
  await app.look("project-people");

  await post(guest.page.request, `${shared.site.url}/api/v1/login`, account);
  await guest.page.goto(shared.site.url);
  await guest.go("Harbour office");
  await expect(guest.page.getByText("Quote fees in euros.")).toBeVisible();
  await expect(guest.button("Add documents")).toBeHidden();
  await expect(guest.page.getByText("A scripted chat")).toBeHidden();
  await guest.look("project-viewer");

  await app.button(`Remove ${account.username}`).click();
  await expect(app.dialog).not.toContainText(account.username);
  await guest.page.goto(projectUrl);
  await expect(guest.page.getByText("Project unavailable")).toBeVisible();

  await app.button("Close").click();
  await app.choose("Project actions", "Delete");
  await app.button("Delete", app.dialog).click();
  await app.go("A scripted chat");
  await expect(page.getByText("Project unavailable")).toBeVisible();
});
