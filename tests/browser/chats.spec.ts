import { refusal } from "./support/daemons";
import { expect, test } from "./support/fixtures";
import { seedChat } from "./support/seed";

test("chats are renamed, pinned, found, exported, archived and deleted", async ({ app, model, page }) => {
  await model.will('Try C++ with "quotes"', "北京今天天气很好");
  await app.send("Which language?");
  await expect(page.getByRole("heading", { name: "A scripted chat" })).toBeVisible();
  await app.choose("Chat actions", "Rename");
  await app.field("Title").fill("Languages");
  await app.button("Rename").click();
  await expect(page).toHaveTitle("Languages · Bulkhead");
  await app.choose("Chat actions", "Pin");
  await app.button("Chat actions").click();
  const exported = await app.download(app.menuItem("Export as Markdown"));
  expect([exported.name, exported.bytes.toString()]).toEqual(["Languages.md", expect.stringContaining("Try C++")]);

  await app.go("New chat");
  await app.send("Weather?");
  await app.finished();
  const sidebar = await app.sidebar();
  await expect(sidebar.getByRole("list", { name: "Pinned" })).toHaveText("Languages");
  await expect(sidebar.getByRole("list", { name: "Today" })).toHaveText("A scripted chat");
  await app.look("sidebar");

  await app.button("Search").click();
  for (const words of ["天气", '"', "C++"]) {
    await page.getByRole("combobox").fill(words);
    await expect(page.getByRole("option").locator("mark")).toHaveText(words);
  }
  await app.look("search");
  await page.keyboard.press("Enter");
  await app.finished("Try C++");

  await app.choose("Chat actions", "Archive");
  await app.button("Dismiss").click();
  await page.keyboard.press("Control+k");
  await page.getByRole("option", { name: "Your data" }).click();
  await expect(page.getByRole("main").getByRole("link", { name: "Languages" })).toBeVisible();
  await app.look("archive");
  await app.choose("Actions for Languages", "Delete");
  await app.look("confirm");
  await app.button("Delete").click();
  await expect(page.getByText("Nothing is archived")).toBeVisible();
});

test("a temporary chat is unlisted, leaves no draft behind, and is erased on request", async ({
  app,
  model,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 404/);
  await model.will("Between us");
  await app.button("Temporary chat").click();
  await app.look("temporary");
  await app.send("A secret");
  await app.finished("Between us");
  const address = page.url();
  await app.composer.fill("Another secret");
  expect(await page.evaluate(() => JSON.stringify(localStorage) + document.title)).not.toContain("secret");
  await expect(await app.sidebar()).toContainText("Your chats will appear here.");
  await app.closeSidebar();

  await app.button("Erase now").click();
  await app.button("Delete").click();
  await expect(app.button("Temporary chat")).toBeVisible();
  await page.goto(address);
  await expect(page.getByText("This chat is not here")).toBeVisible();
});

test("a refused first message leaves no chat behind, and a resend has the options on show", async ({
  app,
  model,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of (429|502)/);
  const chats: string[] = [];
  const statuses = [429, 502, 502, 502];
  await page.route("**/chats/*/messages", (route) => {
    chats.push(
      route
        .request()
        .url()
        .replace(/\/messages$/, ""),
    );
    const status = statuses.shift();
    return status ? route.fulfill({ status, json: { detail: `Failure ${chats.length}.` } }) : route.fallback();
  });
  const fail = async (number: number) => {
    await app.button("Send").click();
    await expect(page.getByText(`Failure ${number}.`)).toBeVisible();
  };
  const kept = () => Promise.all(chats.map(async (url) => (await page.request.get(url)).ok()));

  await app.button("Temporary chat").click();
  await app.composer.fill("Refused");
  await fail(1);
  expect(await kept()).toEqual([false]);

  // After a proxy's error the message may have arrived, so its chat is kept.
  await app.composer.fill("Unsure");
  await fail(2);
  await fail(3);
  expect(chats[2]).toBe(chats[1]);
  await app.composer.fill("Edited");
  await fail(4);

  await model.will("Arrived");
  await app.button("Temporary chat").click();
  await app.button("Send").click();
  await app.finished("Arrived");
  expect(await kept()).toEqual([false, true, true, true, true]);
  await expect(app.button("Erase now")).toBeHidden();
});

test("a long chat opens at its end, pages back in place, and search reaches its start", async ({ app, page }) => {
  const address = await seedChat(page, 50, (turn) => (turn === 2 ? "The needle" : `Answer ${turn}`));
  await page.goto(address);
  await expect(page.getByText("Answer 49")).toBeInViewport();
  await expect(page.getByRole("article")).toHaveCount(40);

  await page.getByRole("region", { name: "Messages" }).evaluate((list) => {
    // The place must hold without the browser's help.
    (list.firstElementChild as HTMLElement).style.overflowAnchor = "none";
    list.scrollTo(0, 0);
  });
  await expect(page.getByRole("article")).toHaveCount(80);
  await page.evaluate(async () => {
    for (let frame = 0; frame < 12; frame++) await new Promise(requestAnimationFrame);
  });
  await expect(page.getByText("Question 30")).toBeInViewport();

  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill("needle");
  await page.getByRole("option", { name: /needle/ }).click();
  await expect(app.dialog).toBeHidden();
  await expect(page.getByText("The needle")).toBeInViewport();
});

test("earlier messages are summarised, visibly, when the context overflows", async ({ app, model, page }) => {
  const address = await seedChat(page, 3, (turn) => `Answer ${turn} ${"word ".repeat(300)}`);
  await model.will(refusal(400, "This model's maximum context length is 4096 tokens."), "Still here");
  await page.goto(address);
  await app.send("One more");
  await app.finished("Still here");
  await app.button("Earlier messages were summarised").click();
  await expect(app.reply).toContainText("A scripted summary");
});
