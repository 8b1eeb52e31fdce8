import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { file } from "./support/app";
import { call } from "./support/daemons";
import { expect, post, setUp, test } from "./support/fixtures";

test("a folder and a zip are searched by meaning, and a citation opens its passage", async ({
  visitor: app,
  freshSite: site,
  model,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 40[04]/);
  const [{ page }, api] = [app, `${site.url}/api/v1`];
  let working = false;
  const embedder = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    const { input } = (await json(request)) as { input: string[] };
    const data = input.map((text, index) => ({ index, embedding: /laptop|notebook/.test(text) ? [1, 0] : [0, 1] }));
    response.writeHead(working ? 200 : 400).end(JSON.stringify(working ? { data } : { error: "Still loading" }));
  }).listen(0, "127.0.0.1");
  embedder.unref();
  await setUp(site, model, page.request);
  const base_url = `http://127.0.0.1:${(embedder.address() as AddressInfo).port}/v1`;
  await post(page.request, `${api}/admin/providers`, {
    name: "local",
    kind: "openai-chat",
    base_url,
    models: ["chat"],
  });
  await page.request.patch(`${api}/admin/settings`, { data: { task_models: { embedding: "local/minilm" } } });
  const { id } = await post(page.request, `${api}/projects`, { name: "Handbook" });
  await page.goto(`${site.url}/p/${id}`);

  const folder = test.info().outputPath("rules");
  mkdirSync(`${folder}/it`, { recursive: true });
  const rule = "A missing notebook computer must be reported to the service desk within two hours.";
  writeFileSync(
    `${folder}/it/Devices (2027).md`,
    `${"Screens are cleaned weekly. ".repeat(50)}\n${"-".repeat(99)}\n${rule}`,
  );
  writeFileSync(`${folder}/leave.md`, "Everyone has thirty days of leave.");
  writeFileSync(`${folder}/.DS_Store`, "litter");
  await app.pick(app.button("Add a folder"), folder);
  const zip = test.info().outputPath("Last year.zip");
  execFileSync("python3", ["-m", "zipfile", "-c", zip, `${folder}/leave.md`]);
  await app.pick(app.button("Add documents"), zip);
  await app.pick(app.button("Add documents"), [file("broken.zip", "no zip")]);
  await expect(page.getByRole("alert")).toContainText("not a zip archive");
  await expect(page.getByText(/This has stalled.*Still loading/)).toBeVisible();
  await page.getByRole("button", { name: /^rules\s*2 documents/ }).click();
  await page.getByRole("button", { name: /^it\s*1 document/ }).click();
  await page.getByRole("link", { name: "Devices (2027).md" }).scrollIntoViewIfNeeded();
  await app.look("project-folders");
  working = true;
  await app.button("Delete Last year").click();
  await app.button("Delete", app.dialog).click();
  await expect(page.getByText("Searchable by keywords and by meaning")).toBeVisible({ timeout: 90_000 });

  await page.getByRole("link", { name: "Start a chat" }).click();
  const cited = "[Devices](/project/rules/it/Devices%20%282027%29.md#part=2)";
  await model.will([call("project_search", { query: "stolen laptop" })], `Report it at once, says ${cited}.`);
  await app.send("What if my laptop is stolen?");
  await app.finished("Report it at once");
  expect(await model.lastRequest()).toContain("Devices%20%282027%29.md#part=2");
  await page.reload();
  await app.button("2 more passages found").click();
  await app.look("project-citations");
  await app.button("Devices").click();
  await expect(app.dialog).toContainText(rule);
  await app.look("project-passage");
  await app.button("Previous passage").click();
  await expect(app.dialog).toContainText("Passage 1 of 2");
  await app.button("Close").click();

  const leave = `${api}/projects/${id}/documents/rules/leave.md`;
  const card = page.getByRole("button", { name: /^leave\.md/ });
  await page.request.put(leave, { data: "Twenty days." });
  await card.click();
  await expect(app.dialog).toContainText("replaced after the reply");
  await app.button("Close").click();
  await page.request.delete(leave);
  await card.click();
  await expect(app.dialog).toContainText("no such passage");
});
