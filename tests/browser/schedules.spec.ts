import { expect, test } from "./support/fixtures";

test.use({ timezoneId: "Asia/Kolkata" });

test("a person schedules a task, changes it, pauses it and runs it now", async ({ app, page, model, shared }) => {
  await page.goto(`${shared.site.url}/settings/schedules`);
  await app.button("New task").click();
  await app.field("Title").fill("Morning news");
  await app.field("Prompt").fill("What happened overnight?");
  await app.look("task");
  await app.field("Repeat").selectOption("Only once");
  await app.field("Date").fill("2098-03-04");
  await app.button("Save").click();
  await expect(page.getByText(/^Next: Mar 4, 2098, 9:00\sAM$/)).toBeVisible();

  await app.choose("Actions for Morning news", "Edit");
  await app.field("Time").fill("07:30");
  await app.button("Save").click();
  await expect(page.getByText(/^Next: Mar 4, 2098, 7:30\sAM$/)).toBeVisible();
  await app.look("schedules");
  await app.choose("Actions for Morning news", "Pause");
  await expect(page.getByText("Paused")).toBeVisible();

  await model.will("Nothing much.");
  await app.choose("Actions for Morning news", "Run now");
  await app.finished("Nothing much.");
  await expect(page).toHaveTitle(/^Morning news · /);
});
