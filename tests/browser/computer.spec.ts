import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { file } from "./support/app";
import { call, command } from "./support/daemons";
import { expect, test } from "./support/fixtures";

const SALES = "region,month,revenue\nNorth,1,1200\nSouth,1,800\nNorth,2,1500\nSouth,2,950\n";

const python = (code: string) => call("run_python", { code });

test("a data frame is loaded once and charted three times", async ({ app, page, model }) => {
  test.slow();
  await app.pick(app.button("Attach files"), [file("sales.csv", SALES)]);
  const load = "import os, pandas as pd\nsales = pd.read_csv('sales.csv')\nos.remove('sales.csv')\nsales";
  await model.will([python(load)], [{ text: "It is loaded." }]);
  await app.send("Load this");
  const approval = page.getByRole("region", { name: "Run this Python code?" });
  await expect(approval).toContainText("pd.read_csv");
  await app.look("python-approval");
  await app.button("Allow in this chat", approval).click();
  await app.finished("It is loaded.");
  await expect(app.reply.getByRole("row", { name: "North 2 1500" })).toBeVisible();
  await app.look("python-table");

  for (const chart of [
    "sales.groupby('region').revenue.sum().plot.bar()",
    "import matplotlib.pyplot as plt\nplt.plot(sales.revenue)\nplt.show()",
    "sales.plot.scatter('month', 'revenue').figure",
  ]) {
    await model.will([python(chart)], [{ text: `Drawn with ${chart.length}.` }]);
    await app.send("Another chart");
    await app.finished(`Drawn with ${chart.length}.`);
    const figure = app.reply.getByRole("img", { name: "A figure from Python" });
    await expect(figure).toHaveCount(1);
    await expect.poll(() => figure.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBeGreaterThan(400);
  }
  await app.look("python-figure");
  await app.button(/^1 running/).click();
  await expect(app.dialog).toContainText("Python, with its variables");
});

test("the chat shows what runs, with its memory and output, and can end it", async ({ app, page, model }) => {
  const start = (command: string) => call("run_command", { command, run_in_background: true });
  await model.will(
    [start("python -m http.server 8000")],
    [start("echo watching; until [ -e crash ]; do sleep 0.2; done; exit 3")],
    [{ text: "Both run." }],
  );
  await app.send("Start both");
  await app.button("Allow in this chat", app.approval).click();
  await app.finished("Both run.");

  await page.reload();
  await app.button(/^2 running · [\d.]+ M/).click();
  const server = app.dialog.getByRole("listitem").filter({ hasText: "http.server" });
  await expect(server).toContainText(/[\d.]+ M\w+ · since/);
  await app.button("Output", server).click();
  await expect(server).toContainText("Serving HTTP");
  await app.look("computer");
  await app.button("Stop", server).click();
  await expect(app.dialog.getByRole("listitem")).toHaveText([/watching/]);

  await page.request.put(`${app.chatUrl}/files/crash`, { data: "" });
  const crashed = app.dialog.getByRole("listitem");
  await expect(crashed).toContainText("Ended with status 3");
  await app.button("Output", crashed).click();
  await expect(crashed).toContainText("watching");
  await app.look("computer-ended");

  await app.button("End the computer").click();
  await expect(app.button(/running|^Computer$/)).toBeHidden();
  await model.will([call("run_command", { command: "true" })], [{ text: "It is new." }]);
  await app.send("Again");
  await app.finished("It is new.");
  expect(await model.lastRequest()).toContain("the last one was ended by the user");
});

/** With its history and a link, as Info-ZIP stores them. */
function zippedRepository() {
  const folder = test.info().outputPath("repository");
  mkdirSync(folder, { recursive: true });
  const script = `git init -q repo; cd repo; mkdir docs; echo one > README; ln -s ../README docs/index; git add -A
    git -c user.name=First -c user.email=first@example.com commit -qm First; cd ..; zip -qry repo.zip repo`;
  execFileSync("bash", ["-ec", script], { cwd: folder });
  return readFileSync(`${folder}/repo.zip`);
}

test("a repository with links is unzipped, changed and committed cleanly @desktop", async ({ app, page, model }) => {
  await model.will([command("echo started; sleep 999")]);
  await app.send("Wait");
  await app.button("Allow in this chat", app.approval).click();
  await expect(app.reply.getByRole("region", { name: "Output" })).toContainText("started");
  await app.button("Workspace").click();
  await app.pick(app.button("Upload files"), [file("repo.zip", zippedRepository())]);
  const waiting = page.getByText("Waiting for the command that runs in this chat to finish.");
  await expect(waiting).toBeVisible();
  await app.look("upload-waits");
  await app.button("Stop").click();
  await expect(waiting).toBeHidden();

  await app.choose("Actions for repo.zip", "Extract");
  await expect(page.getByText(/^Extracted/)).toBeVisible();
  const commit = "cd repo/repo; echo two >> docs/index; git commit -qam Second; git show --format=%an --name-status";
  await model.will([command(`${commit}; git status --short; find . -type l`)], "Committed.");
  await app.send("Add a line and commit");
  await app.finished("Committed.");
  expect(await model.lastRequest()).toMatch(/"member\d+\\n\\nM\\tREADME\\n\.\/docs\/index\\n\[modified/);
  await expect(app.reply, "the history counts as one").toContainText("2 files changed");
  await app.look("repository");
});
