import { App, file } from "./support/app";
import { expect, setUp, test } from "./support/fixtures";

const LOGO =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 4"><circle cx="2" cy="2" r="2" fill="#c4572e"/></svg>';

test("an admin names the site, announces, caps a model and sets a retention period", async ({
  page,
  freshSite,
  model,
  visitor,
}) => {
  await setUp(freshSite, model, page.request);
  const app = new App(page);
  await page.goto(`${freshSite.url}/admin/site`);
  await app.field("Name").fill("Workshop");
  await app.button("Save").click();
  await expect(page).toHaveTitle(/Workshop$/);
  await app.pick(app.button("Choose"), [{ ...file("logo.svg", LOGO), mimeType: "image/svg+xml" }]);
  await expect(page.locator("link[rel=icon]")).toHaveAttribute("href", /logo\?v=/);
  await app.field("Text").fill("The server is **down** on Friday from 18:00.");
  await app.button("Save").click();
  const announcement = page.getByRole("region", { name: "Announcement" });
  await expect(announcement).toContainText("The server is down on Friday");
  await app.look("site");
  await app.button("Dismiss", announcement).click();

  await visitor.page.goto(freshSite.url);
  await expect(visitor.page.getByRole("heading", { name: "Log in to Workshop" })).toBeVisible();
  const chromium = await visitor.page.context().newCDPSession(visitor.page);
  const { errors, data } = await chromium.send("Page.getAppManifest");
  expect([errors, JSON.parse(data ?? "{}")]).toMatchObject([[], { name: "Workshop", display: "standalone" }]);

  await app.tab("Storage");
  await app.field("Delete idle chats after").fill("90");
  await app.button("Save").click();
  await expect(app.dialog).toContainText("No chat is that old yet.");
  await app.look("retention");
  await app.button("Set the period").click();
  await expect(app.dialog).toBeHidden();
  await app.look("storage");

  await page.goto(`${freshSite.url}/admin/limits`);
  await app.button("Add cap").click();
  await expect(app.field("Model")).toHaveValue("fake/fake-model");
  await app.field("Model calls").first().fill("20");
  await app.look("model-cap");
  await app.button("Save").click();
  await expect(page.getByText("Each person: 20 calls")).toBeVisible();
  await expect(announcement).toBeHidden();
  await app.look("model-caps");
  await app.go("Your usage");
  await expect(page.getByText("0 of 20 calls")).toBeVisible();
  await app.look("own-caps");
});
