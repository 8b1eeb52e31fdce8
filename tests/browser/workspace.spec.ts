import { mkdirSync, writeFileSync } from "node:fs";
import { type App, file } from "./support/app";
import { command, type Model } from "./support/daemons";
import { expect, test } from "./support/fixtures";

async function openWorkspace(app: App, model: Model, files: ReturnType<typeof file>[]) {
  await model.will("Ready");
  await app.send("Hello");
  await app.finished();
  await app.button("Workspace").click();
  await expect(app.pane).toContainText("No files yet");
  await app.pick(app.button("Upload files"), files);
  await expect(app.pane.getByRole("listitem")).toHaveCount(files.length);
}

const entry = (app: App, name: string) => app.pane.getByRole("listitem").getByText(name, { exact: true });

test("files and folders are uploaded, renamed, zipped, extracted, deleted and restored", async ({
  app,
  model,
  page,
  expectedErrors,
}) => {
  const names = ["中文报告 (最终版).txt", "a#b?c%.txt", ".gitignore"];
  await openWorkspace(
    app,
    model,
    names.map((name) => file(name, `This is ${name}`)),
  );
  for (const name of names) {
    await entry(app, name).click();
    await expect(app.pane.getByRole("textbox")).toHaveText(`This is ${name}`);
    const saved = await app.download(app.pane.getByRole("link", { name: `Download ${name}` }));
    expect(saved.bytes.toString()).toBe(`This is ${name}`);
    // Chromium itself drops a leading dot and replaces "?".
    expect(saved.name).toBe({ ".gitignore": "gitignore", "a#b?c%.txt": "a#b_c%.txt" }[name] ?? name);
    await app.button("All files").click();
  }

  const folder = test.info().outputPath("project");
  mkdirSync(`${folder}/src`, { recursive: true });
  writeFileSync(`${folder}/src/main.py`, "print(1)\n");
  await app.button("Workspace actions").click();
  await app.pick(app.menuItem("Upload a folder"), folder);
  await entry(app, "project").click();
  await entry(app, "src").click();
  await app.choose("Actions for main.py", "Rename or move");
  await app.field("Path").fill("project/run.py");
  await app.button("Rename").click();
  await expect(entry(app, "run.py")).toBeVisible();
  await app.look("files");

  await app.button("Actions for project").click();
  const zip = await app.download(app.menuItem("Download as zip"));
  await app.pick(app.button("Upload files"), [file("copy.zip", zip.bytes)]);
  await app.choose("Actions for copy.zip", "Extract");
  await expect(page.getByText("Extracted 1 file into copy.")).toBeVisible();
  await app.button("Dismiss").click();

  // The refresh that follows the extraction may still be on its way to this folder.
  expectedErrors.push(/status of 404.*files\?path=project/);
  await app.choose("Actions for project", "Delete");
  await expect(entry(app, "project")).toBeHidden();
  await app.button("Undo").click();
  await expect(entry(app, "project")).toBeVisible();

  await app.pick(app.button("Upload files"), [file(".gitignore", "replaced")]);
  await app.button("Replace").click();
  await expect.poll(() => app.stored(".gitignore")).toBe("replaced");
  await page.getByRole("radio", { name: "History" }).check();
  const newest = app.pane.getByRole("listitem").first();
  await expect(newest).toContainText("Wrote .gitignore");
  await app.look("history");
  await app.button("Restore files to before this", newest).click();
  await expect(app.dialog).toContainText(".gitignoreChanged back");
  await app.button("Restore", app.dialog).click();
  await expect.poll(() => app.stored(".gitignore")).toBe("This is .gitignore");
});

test("the editor keeps a file's encoding and line ends, and notices a conflicting change", async ({
  app,
  model,
  page,
  expectedErrors,
}) => {
  const menu = "Plat;Prix\r\nCafé crème;3,50\r\nPâté à l'ancienne;12,00\r\n";
  await openWorkspace(app, model, [file("menu.csv", Buffer.from(menu, "latin1"))]);
  await entry(app, "menu.csv").click();
  await expect(app.pane.getByRole("cell")).toHaveText(["Café crème", "3,50", "Pâté à l'ancienne", "12,00"]);
  await app.look("csv");

  await page.getByRole("radio", { name: "Edit" }).check();
  const type = async (text: string) => {
    await app.pane.getByRole("textbox").press("Control+End");
    await page.keyboard.insertText(text);
  };
  await type("Thé;2,00");
  await app.button("Save").click();
  await expect(app.pane).toContainText("windows-1252 · Saved");
  expect(await app.stored("menu.csv")).toBe(`${menu}Thé;2,00`);

  await type(" mine");
  await page.request.put(`${app.chatUrl}/files/menu.csv`, { data: "theirs" });
  await expect(app.pane).toContainText("This file changed while you were editing it.");
  await app.look("conflict");
  expect(await app.stored("menu.csv")).toBe("theirs");
  await app.button("Save mine over it").click();
  await expect.poll(() => app.stored("menu.csv")).toContain("2,00 mine");

  const warnsOnLeaving = () => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  await expect(app.pane).toContainText("· Saved");
  await type(" unsaved");
  await expect.poll(warnsOnLeaving).toBe(true);
  await app.pane.getByRole("button", { name: /^Close/ }).click();
  // The page may ask for the chat again while it is being erased.
  expectedErrors.push(/status of 404.*\/chats\/[^/]+$/);
  await app.choose("Chat actions", "Delete");
  await app.button("Delete").click();
  await expect(app.button("Temporary chat")).toBeVisible();
  expect(await warnsOnLeaving()).toBe(false);
});

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const PDF =
  "%PDF-1.1\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]>>endobj\ntrailer<</Root 1 0 R>>";

test("Markdown, images and PDF are previewed", async ({ app, model, expectedErrors }) => {
  // Reading a binary file as text.
  expectedErrors.push(/status of 400/);
  await openWorkspace(app, model, [
    file("dot.png", PNG),
    file("notes.md", "# Notes\n\n![Dot](dot.png)"),
    file("REPORT.PDF", PDF),
    file("data.bin", Buffer.from([0, 1, 2, 0, 255, 0, 0, 0])),
  ]);
  const open = async (name: string) => {
    if (await app.button("All files").isVisible()) await app.button("All files").click();
    await entry(app, name).click();
  };

  await open("notes.md");
  await expect(app.pane.getByRole("heading", { name: "Notes", exact: true })).toBeVisible();
  await expect(app.pane.getByRole("img", { name: "Dot" })).toHaveJSProperty("naturalWidth", 1);
  await open("dot.png");
  await expect(app.pane.getByRole("img", { name: "dot.png" })).toHaveJSProperty("naturalWidth", 1);
  await open("data.bin");
  await expect(app.pane).toContainText("data.bin is not a text file.");

  await open("REPORT.PDF");
  await expect(app.pane.locator("iframe")).toHaveAttribute("src", /^blob:/);
  const viewer = () => app.page.frames().find((other) => other.url().startsWith("chrome-extension:"));
  await expect.poll(() => viewer()?.locator("#pagelength").textContent()).toBe("1");
  await app.look("pdf");
  let loads = 0;
  app.page.on("request", (request) => {
    if (request.url().endsWith("/REPORT.PDF") && !request.headers().range) loads++;
  });
  const shown = await app.pane.locator("iframe").getAttribute("src");
  await Promise.all([
    app.page.waitForResponse(/REPORT\.PDF$/),
    app.page.request.put(`${app.chatUrl}/files/other.txt`, { data: "other" }),
  ]);
  expect(loads).toBe(0);
  await app.page.request.put(`${app.chatUrl}/files/REPORT.PDF`, { data: `${PDF}\n` });
  await expect(app.pane.locator("iframe")).not.toHaveAttribute("src", String(shown));
  expect(loads).toBe(1);
  expect((await app.download(app.pane.getByRole("link", { name: "Download REPORT.PDF" }))).name).toBe("REPORT.PDF");
});

test("a turn's changes have a diff, and can be undone and redone", async ({ app, model }) => {
  await model.will([command("sed -i s/two/2/ list.txt; echo new > made.txt")], "Changed");
  await app.pick(app.button("Attach files"), [file("list.txt", "one\ntwo\nthree\n")]);
  await app.send("Use digits");
  await app.button("Allow once").click();
  await app.finished("2 files changed");

  await app.button("Review").click();
  await expect(app.dialog).toContainText(/-two.*\+2.*\+new/);
  await app.look("diff");
  await app.button("Close").click();

  await app.button("Undo").click();
  await expect(app.reply).toContainText("Changes undone");
  expect([await app.stored("list.txt"), await app.stored("made.txt")]).toEqual(["one\ntwo\nthree\n", null]);
  await app.page.reload();
  await expect(app.reply).toContainText("Changes undone");
  await app.button("Redo").click();
  await expect(app.reply).toContainText("2 files changed");
  expect(await app.stored("made.txt")).toBe("new\n");
});
