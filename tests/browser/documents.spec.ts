import { execFileSync } from "node:child_process";
import { App, file } from "./support/app";
import { call } from "./support/daemons";
import { expect, PASSWORD, post, setUp, test } from "./support/fixtures";
import { startIndex } from "./support/packages";

const python = (code: string) =>
  execFileSync("/usr/bin/python3", [
    "-I",
    "-c",
    `import io, sys\nout = io.BytesIO()\n${code}\nsys.stdout.buffer.write(out.getvalue())`,
  ]);

/** As Excel saves it in France: Windows-1252, where 0x80 is the euro sign. */
const SALES = Buffer.from(
  "Région;Produit;Montant\r\nCôte d'Azur;Café crème;1.234,50 \x80\r\nÎle-de-France;Thé;980,00 \x80\r\nCôte d'Azur;Thé;65,50 \x80\r\n",
  "latin1",
);

const TARGETS = `import openpyxl
book = openpyxl.Workbook()
book.active.title = "Objectifs"
for row in ["Région", "Objectif"], ["Côte d'Azur", 1200], ["Île-de-France", 1500]: book.active.append(row)
book.create_sheet("Notes").append(["<b>Provisoire</b>"])
book.save(out)`;

const REPORT = `---
title: "Ventes et objectifs"
---

# La Côte d'Azur dépasse son objectif

![Ventes par région](ventes.png)

| Région | Ventes | Objectif |
|:--|--:|--:|
| Côte d'Azur | 1 300 | 1 200 |
`;

test("from a Windows-1252 semicolon CSV and an xlsx to an inline chart and a docx", async ({ app, page, model }) => {
  await app.pick(app.button("Attach files"), [file("ventes.csv", SALES), file("objectifs.xlsx", python(TARGETS))]);
  const command = `python3 - <<'END'
import pandas
sales = pandas.read_csv("ventes.csv", sep=";", encoding="cp1252")
amounts = sales.Montant.str.replace(r"[^\\d,]", "", regex=True).str.replace(",", ".").astype(float)
totals = amounts.groupby(sales["Région"]).sum()
print(totals.to_csv())
totals.plot.barh(figsize=(8, 3)).figure.savefig("ventes.png", dpi=150)
END`;
  await model.will(
    [call("load_skill", { skill: "data-analysis" }), call("workspace_read", { path: "objectifs.xlsx" })],
    [call("run_command", { command })],
    [
      call("workspace_write", { path: "rapport.md", content: REPORT }),
      call("convert_file", { path: "rapport.md", to: "rapport.docx" }),
    ],
    "La Côte d'Azur est en tête.\n\n![Ventes par région](ventes.png)\n\nVoici le [rapport](rapport.docx).",
  );
  await app.send("Compare les ventes aux objectifs, dans un rapport Word.");
  await app.button("Allow once").click();
  await expect(app.reply).toContainText("Voici le rapport", { timeout: 120_000 });
  await app.finished();

  const told = await model.lastRequest();
  for (const fact of ["Île-de-France,1500", "Côte d'Azur,1300", "Île-de-France,980"]) expect(told).toContain(fact);
  const chart = app.reply.getByRole("img", { name: "Ventes par région" });
  await expect(chart).toHaveJSProperty("naturalWidth", 1200);
  expect(await app.stored("ventes.csv")).toBe(SALES.toString("latin1"));
  await app.look("documents-reply");

  const saved = await app.download(app.reply.getByRole("link", { name: "Download rapport.docx" }));
  const text = execFileSync("pandoc", ["--from=docx", "--to=markdown"], { input: saved.bytes }).toString();
  expect(text).toMatch(/dépasse son objectif[\s\S]*\]\(media\/\w+\.png\)[\s\S]*1 300/);

  await chart.click();
  await expect(app.pane.getByRole("img", { name: "ventes.png" })).toHaveJSProperty("naturalWidth", 1200);
  await app.button("Close workspace").click();

  await app.button(/^rapport\.docx/, app.reply).click();
  await expect(app.pane.getByRole("heading", { name: "Ventes et objectifs" })).toBeVisible();
  await expect(app.pane.getByRole("cell", { name: "1 300" })).toBeVisible();
  await app.look("documents-docx");
  if (await page.evaluate(() => navigator.pdfViewerEnabled)) {
    await app.pane.getByRole("radio", { name: "Pages" }).check();
    await expect(app.pane.getByTitle("rapport.docx").and(page.locator("iframe"))).toBeVisible({ timeout: 120_000 });
  }

  await app.button("All files", app.pane).click();
  await app.pane.getByText("objectifs.xlsx").click();
  await expect(app.pane.getByRole("row", { name: "3 Île-de-France 1500" })).toBeVisible();
  await app.look("documents-xlsx");
  await app.pane.getByRole("radio", { name: "Notes" }).check();
  await expect(app.pane.getByRole("cell", { name: "<b>Provisoire</b>" })).toBeVisible();
});

const SKILL = `import zipfile
with zipfile.ZipFile(out, "w") as archive:
    archive.writestr("invoices/SKILL.md", "---\\nname: invoices\\ndescription: Checks an invoice against its order.\\n---\\nCompare them.")
    archive.writestr("invoices/scripts/check.py", "import greet")`;

const REPOSITORY = `import zipfile
with zipfile.ZipFile(out, "w") as archive:
    for name in "one", "two", "three", "report":
        archive.writestr(f"skills/{name}/SKILL.md", "---\\ndescription: Published.\\n---")`;

test("an admin imports, edits, shares, exports and deletes a skill", async ({
  page,
  freshSite,
  model,
  playwright,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 40[09]/);
  const app = new App(page);
  const [api, member] = [`${freshSite.url}/api/v1`, await playwright.request.newContext()];
  await setUp(freshSite, model, page.request);
  await post(page.request, `${api}/admin/users`, { username: "member", password: PASSWORD });
  await post(member, `${api}/login`, { username: "member", password: PASSWORD });
  const membersSkills = async () => (await member.get(`${api}/skills`)).text();

  await page.goto(`${freshSite.url}/admin/skills`);
  await expect(page.getByRole("link", { name: /^data-analysis/ })).toBeVisible();
  await app.look("skills");
  await app.pick(app.button("Import"), [file("invoices.zip", python(SKILL))]);
  await expect(page.getByRole("heading", { name: "invoices" })).toBeVisible();
  await app.look("skill");

  await app.button("SKILL.md").click();
  const editor = page.getByRole("textbox", { name: "SKILL.md" });
  await editor.fill("---\nname: invoices\n---");
  await app.button("Save").click();
  await expect(app.dialog.getByRole("alert")).toContainText("no description");
  await app.look("skill-editor");
  await editor.fill("---\nname: invoices\ndescription: Finds double charges.\n---");
  await app.button("Save").click();
  await expect(editor).toBeHidden();
  await expect(page.getByText("Finds double charges.")).toBeVisible();

  await app.button("New file").click();
  await app.field("Path").fill("notes/rules.md");
  await app.button("Add").click();
  await page.getByRole("textbox", { name: "notes/rules.md" }).fill("Net 30.");
  await app.button("Save").click();
  await expect(app.button("notes/rules.md")).toBeVisible();

  await app.pick(app.button("Upload"), [file("rules.md", "Net 45.")]);
  await expect(app.dialog).toContainText("Replace notes/rules.md?");
  await app.button("Cancel").click();
  await app.pick(app.button("Replace notes/rules.md"), [file("rules (1).md", "Net 60.")]);
  await app.button("Replace", app.dialog).click();
  await app.button("notes/rules.md").click();
  await expect(page.getByRole("textbox", { name: "notes/rules.md" })).toHaveText("Net 60.");
  await app.button("Cancel").click();

  await page.request.patch(`${api}/admin/settings`, {
    data: { packages: { python_index: `http://${await startIndex()}/simple/` } },
    headers: { origin: freshSite.url },
  });
  await expect(page.getByText("this site lacks: greet")).toBeVisible();
  await app.button("Install").click();
  await app.look("skill-packages");
  await app.button("Install", app.dialog).click();
  await expect(page.getByText(/^1 package/)).toBeVisible({ timeout: 60_000 });
  await page.goBack();

  expect(await membersSkills()).not.toContain("invoices");
  await app.button("Choose").click();
  await page.getByRole("checkbox", { name: "member" }).check();
  await app.button("Save").click();
  await expect(page.getByText("admin, member")).toBeVisible();
  expect(await membersSkills()).toContain("Finds double charges.");

  const exported = await app.download(page.getByRole("link", { name: "Export" }));
  expect([exported.name, exported.bytes.includes("invoices/notes/rules.md")]).toEqual(["invoices.zip", true]);
  await app.button("Delete").click();
  await app.button("Delete", app.dialog).click();
  await expect(page.getByRole("link", { name: /^report/ })).toBeVisible();
  await expect(page.getByRole("link", { name: /^invoices/ })).toBeHidden();

  const skill = (name: string, text: string) => file(`${name}.md`, `---\nname: ${name}\ndescription: ${text}\n---`);
  await app.pick(app.button("Import"), [skill("one", "Old."), skill("two", "Old.")]);
  await expect(page.getByRole("link", { name: /Old\./ })).toHaveCount(2);
  const several = [file("a.md", "Not one"), skill("one", "New."), skill("two", "New."), file("b.md", "Nor this")];
  await app.pick(app.button("Import"), several);
  await expect(app.dialog).toContainText("one.md has");
  await app.button("Cancel").click();
  await expect(app.dialog).toContainText("two.md has");
  await app.button("Replace").click();
  await expect(page.getByRole("alert")).toHaveText([/^a\.md: /, /^b\.md: /]);
  await expect(page.getByRole("link", { name: /^one.*Old\./ })).toBeVisible();
  await expect(page.getByRole("link", { name: /^two.*New\./ })).toBeVisible();
  await app.look("skills-failed");

  await app.pick(app.button("Import"), [file("all.zip", python(REPOSITORY))]);
  await expect(app.dialog.getByRole("checkbox")).toHaveCount(4);
  await app.dialog.getByRole("checkbox", { name: /^one/ }).check();
  await app.look("skills-replace");
  await app.button("Replace").click();
  await expect(page.getByRole("link", { name: /Published\./ })).toHaveText([/^one/, /^three/]);
});
