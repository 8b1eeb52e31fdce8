import { App } from "./support/app";
import { refusal } from "./support/daemons";
import { expect, setUp, test } from "./support/fixtures";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("the form drops a stale result, and Enter in the filter makes up no model @desktop", async ({
  page,
  freshSite,
  model,
}) => {
  await setUp(freshSite, model, page.request);
  await model.lists("fake-model", "spare-model", "large-one", "large-two");
  const app = new App(page);
  await page.goto(`${freshSite.url}/admin/providers`);
  await app.choose("Actions for fake", "Edit");
  await app.button("List models").click();
  await expect(app.field("large-two")).toBeVisible();
  const filter = app.field("Filter, or type a model's name");
  await filter.fill("large");
  await filter.press("Enter");
  await expect(app.dialog).toContainText("Models (2)");
  await filter.fill("large-t");
  await filter.press("Enter");
  await expect(app.field("large-two")).toBeChecked();
  await expect(app.dialog).toContainText("Models (3)");

  await model.will("OK");
  await app.button("Test", app.dialog).click();
  await expect(app.dialog).toContainText("fake-model answered");
  await app.field("Base URL").fill(`${model.url}/other`);
  await expect(app.dialog).not.toContainText("answered");
});

test("an admin sees what is refused and unpriced, applies known prices and names task models", async ({
  page,
  freshSite,
  model,
}) => {
  await setUp(freshSite, model, page.request);
  const app = new App(page);
  await page.request.put(`${freshSite.url}/api/v1/admin/limits`, {
    data: { subject: "everyone", each: { dollars: 5 } },
  });
  await page.goto(`${freshSite.url}/settings/usage`);
  await expect(page.getByText(/do not hold for 2 models that have no prices: fake\/fake-model/)).toBeVisible();
  await app.look("unpriced");

  await page.goto(`${freshSite.url}/admin/providers`);
  await app.button("Settings of fake-model").click();
  await app.field("Temperature").fill("0.3");
  await app.field("Extra fields (JSON)").fill('{"top_k": 40}');
  await app.button("Save", app.dialog).click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await model.will(refusal(400, "Unsupported parameter: temperature"), "OK");
  await app.button("Test").click();
  await expect(page.getByText("It answered only without: temperature")).toBeVisible();
  expect(await model.lastRequest()).toContain('"top_k":40');
  await expect(page.getByText(/no prices · left out: temperature/)).toBeVisible();

  await app.button("Settings of fake-model").click();
  await app.field("Input").fill("1");
  await app.field("Output").fill("4");
  await app.button("Add prices for long contexts").click();
  await app.field("For input above this many tokens").fill("200000");
  await app.field("Input").last().fill("2");
  await app.field("Output").last().fill("8");
  await app.look("model-refusals");
  await app.field("temperature").uncheck();
  await app.button("Save", app.dialog).click();
  await expect(page.getByText(/left out/)).toHaveCount(0);

  const [{ id }] = (await (await page.request.get(`${freshSite.url}/api/v1/admin/providers`)).json()).items;
  const path = `${freshSite.url}/api/v1/admin/providers/${id}`;
  const { models } = await (await page.request.patch(path, { data: { models: ["fake-model", "gpt-5.4"] } })).json();
  expect(models[0].prices.long_context).toMatchObject([{ above_tokens: 200_000, input: 2, output: 8 }]);
  await page.request.put(`${path}/model`, { data: { ...models[1], prices: null } });
  await page.reload();
  await app.field("Titles").fill("fake/cheap");
  await app.button("Save").click();
  await app.button("Dismiss").click();
  await page.getByRole("switch", { name: "OpenAI-compatible API" }).scrollIntoViewIfNeeded();
  await app.look("known-models");
  await app.button("Apply").click();
  await expect(page.getByText("0 models differ from the table")).toBeVisible();
  await expect(app.field("Titles")).toHaveValue("fake/cheap");
});

test("a reply shows the time waited, late-marked reasoning and a made image @desktop", async ({ app, model, page }) => {
  await app.button("Instructions for this chat").click();
  await app.field("Temperature").fill("0.5");
  await app.look("chat-temperature");
  await app.button("Save").click();
  const images = [{ image_url: { url: `data:image/png;base64,${PNG}` } }];
  const picture = { raw: `data: ${JSON.stringify({ choices: [{ delta: { images } }] })}\n\n` };
  await model.will([
    { raw: ": alive\n\n" },
    { gate: "slow" },
    { text: "Let me see.\n" },
    { text: "</think>Here" },
    picture,
    { text: "" },
  ]);
  await app.send("Draw");
  await expect(app.reply).toContainText(/Waiting for the model\s*\d+ s/);
  await app.look("waiting");
  await model.release("slow");
  await app.finished("Here");
  await expect(page.getByText("Let me see.")).toBeHidden();
  await expect(app.reply.getByRole("img", { name: "image" })).toHaveJSProperty("naturalWidth", 1);
  expect(await model.lastRequest()).toContain('"temperature":0.5');
});
