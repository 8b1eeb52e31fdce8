import { App, file } from "./support/app";
import { command } from "./support/daemons";
import { expect, PASSWORD, test } from "./support/fixtures";

const SALES = "region,month,revenue\nNorth,April,1200\nSouth,April,800\nNorth,May,1500\nSouth,May,950\n";

const TOTALS = `awk -F, 'NR > 1 { sum[$1] += $3 } END { for (r in sum) print r "," sum[r] }' sales.csv | sort > totals.csv
cat totals.csv`;

test("from the set-up link to a file that the model's command made", async ({ page, freshSite, model }) => {
  const app = new App(page);
  await page.goto(freshSite.setupLink);
  await app.field("Username").fill("admin");
  await app.field("Password").fill(PASSWORD);
  await app.look("setup-account");
  await app.button("Create account").click();

  await expect(app.button("Anthropic")).toBeVisible();
  expect(page.url()).not.toContain("#");
  await app.look("setup-model");
  await app.button("Other").click();
  await app.field("Name").fill("local");
  await app.field("Base URL").fill(model.url);
  await app.field("API key").fill("sk-test-0123456789");
  await app.button("Connect").click();
  await expect(page.getByRole("checkbox", { name: "fake-model" })).toBeChecked();
  await app.look("setup-provider");
  await app.button("Save").click();

  await expect(page.getByText("The sandbox holds")).toBeVisible();
  const commands = page.getByRole("switch", { name: "Let models run commands" });
  await expect(commands).not.toBeChecked();
  await commands.click();
  await expect(commands).toBeChecked();
  await app.look("setup-sandbox");
  await page.getByRole("link", { name: "Start chatting" }).click();

  await app.pick(app.button("Attach files"), [file("sales.csv", SALES)]);
  await app.look("new-chat");
  await model.will(
    [{ reasoning: "Sum the revenue column by region." }, { text: "I'll add up each region." }, command(TOTALS)],
    [{ text: "**North** leads" }, { gate: "answer" }, { text: " with 2,700." }, { usage: { input: 900, output: 40 } }],
  );
  await app.send("Which region sold most?");

  await expect(app.approval).toContainText("sort > totals.csv");
  await expect(page).toHaveTitle(/^\(Needs you\)/);
  expect(await app.stored("totals.csv")).toBeNull();
  await app.look("approval");
  await app.button("Allow once").click();

  await expect(app.reply.locator("strong")).toHaveText("North");
  await app.button(/^Ran 1 command/).click();
  await expect(page.getByRole("region", { name: "Output" })).toContainText("North,2700");
  await model.release("answer");
  await app.finished("leads with 2,700.");
  expect(await model.lastRequest()).toContain("South,1750");
  await expect(app.reply).toContainText("1 file changed");
  await expect(page).toHaveTitle("A scripted chat · Bulkhead");
  await app.look("story");

  const saved = await app.download(page.getByRole("link", { name: "Download totals.csv" }));
  expect([saved.name, saved.bytes.toString()]).toEqual(["totals.csv", "North,2700\nSouth,1750\n"]);
});
