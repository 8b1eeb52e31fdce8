import { type App, file } from "./support/app";
import { call } from "./support/daemons";
import { expect, test } from "./support/fixtures";

const write = (path: string, content: string) => [call("workspace_write", { path, content })];
const entry = (app: App, name: string) => app.pane.getByRole("listitem").getByText(name, { exact: true });

test("Undo takes back one change, and a restore first lists what it removes", async ({ app, model, page }) => {
  await model.will("Ready");
  await app.send("Hello");
  await app.finished();
  await app.button("Workspace").click();
  await app.pick(app.button("Upload files"), [file("a.txt", "a"), file("b.txt", "b")]);
  await expect(app.pane.getByRole("listitem")).toHaveCount(2);
  await app.choose("Actions for a.txt", "Delete");
  const toast = page.getByRole("status").filter({ hasText: "Deleted a.txt" });
  await toast.hover();
  await page.request.put(`${app.chatUrl}/files/c.txt`, { data: "c" });
  await app.button("Undo", toast).click();
  await expect(app.pane.getByRole("listitem")).toHaveText([/a.txt/, /b.txt/, /c.txt/]);

  await page.getByRole("radio", { name: "History" }).check();
  const rows = app.pane.getByRole("listitem");
  await expect(rows).toHaveText([/Undid changes to a.txt/, /Wrote c.txt/, /Deleted a.txt.*Undone/, /Wrote 2 files/]);
  await app.button("Restore files to before this", rows.nth(2)).click();
  await expect(app.dialog.getByRole("listitem")).toHaveText(["c.txtRemoved"]);
  await app.look("restore");
  await app.button("Cancel").click();
  expect(await app.stored("c.txt")).toBe("c");

  await app.choose("Workspace actions", "Storage");
  await app.look("storage");
  await app.button("Free earlier versions").click();
  await app.confirm("Erase");
  await app.button("Close", app.dialog).click();
  await expect(rows.first()).toContainText("No longer stored");
  await app.look("freed");
});

test("each reply opens its files as they were", async ({ app, model, page }) => {
  await model.will(write("plan.txt", "first"), "See [the plan](plan.txt)");
  await app.send("Plan");
  await app.finished("See the plan");
  await model.will(write("plan.txt", "second"), "Changed");
  await app.send("Again");
  await app.finished("Changed");

  expect((await app.download(page.getByRole("link", { name: "Download plan.txt" }))).bytes.toString()).toBe("first");
  await app.button("the plan").click();
  await expect(app.pane.getByRole("textbox")).toHaveText("first");
  await app.look("earlier");
  await app.button("Open the current file").click();
  await expect(app.pane.getByRole("textbox")).toHaveText("second");
});

test("an edit outlasts a rename and a deletion, and mixed line ends stay", async ({
  app,
  model,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 404/);
  await model.will("Ready");
  await app.send("Hello");
  await app.finished();
  await app.pick(app.button("Attach files"), [file("old.txt", "one\r\ntwo\n")]);
  await expect.poll(() => app.stored("old.txt")).not.toBeNull();
  await expect(page.getByRole("list", { name: "Attachments" }).getByRole("progressbar")).toBeHidden();
  await app.button("Remove old.txt").click();
  await app.button("Undo").click();

  await app.button("Workspace").click();
  await entry(app, "old.txt").click();
  await app.pane.getByRole("textbox").press("Control+End");
  await page.keyboard.insertText("three");
  await app.button("All files").click();
  await app.choose("Actions for old.txt", "Rename or move");
  await app.field("Path").fill("new.txt");
  await app.button("Rename").click();
  await app.button("Unsaved changes in new.txt").click();
  await app.button("Save").click();
  await expect.poll(() => app.stored("new.txt")).toBe("one\r\ntwo\nthree");

  await expect(app.pane).toContainText("· Saved");
  await app.pane.getByRole("textbox").press("Control+End");
  await page.keyboard.insertText(" four");
  await page.request.delete(`${app.chatUrl}/files/new.txt`);
  await expect(app.pane).toContainText("deleted or renamed while you were editing");
  await app.look("deleted");
  await app.button("Save it again").click();
  await expect.poll(() => app.stored("new.txt")).toBe("one\r\ntwo\nthree four");
});
