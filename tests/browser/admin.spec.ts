import { App } from "./support/app";
import { refusal } from "./support/daemons";
import { expect, PASSWORD, post, setUp, test } from "./support/fixtures";

test("an admin checks the sandbox, sets limits, adds a user, and that user logs in", async ({
  page,
  freshSite,
  model,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 40[01]/);
  await setUp(freshSite, model, page.request);
  const app = new App(page);
  await page.goto(`${freshSite.url}/admin`);
  await expect(page.getByText("The sandbox holds")).toBeVisible();
  await expect(page.getByRole("link", { name: "Commands Everyone · asks first" })).toBeVisible();
  await app.look("security");
  await app.button("Who has file tools: Everyone").click();
  await page.getByRole("radio", { name: /^Chosen/ }).check();
  await app.button("Save").click();
  await expect(app.button("Who has file tools: Nobody")).toBeVisible();
  await app.look("capabilities");
  await freshSite.ctl("pause");
  await app.button("Check again").click();
  await expect(page.getByText("The operator has paused commands.")).toBeVisible();

  await app.go("People");
  await app.button("Add user").click();
  await app.field("Username").fill("alice@example.com");
  await app.field("Password").fill(PASSWORD);
  await app.button("Add").click();
  await expect(page.getByText("alice@example.com")).toBeVisible();
  await app.look("users");

  await app.go("Sandbox");
  await app.field("Memory").fill("99999999");
  await app.button("Save").click();
  await expect(page.getByText("A command can have at most")).toBeVisible();
  await page.getByRole("radio", { name: "Software and data" }).check();
  await app.button("Save").click();
  await expect(app.button("Save")).toBeHidden();
  await app.button("Choose").click();
  await page.getByRole("radio", { name: "Chosen people" }).check();
  await page.getByRole("checkbox", { name: "admin" }).check();
  await app.button("Save", app.dialog).click();
  await expect(app.dialog).toBeHidden();
  await page.reload();
  await expect(app.field("Time for a command")).toHaveValue("600");
  await app.look("commands");

  await app.sidebar();
  await app.choose("Account: admin", "Log out");
  await app.field("Username").fill("Alice@Example.com ");
  await app.field("Password").fill("not the password");
  await app.button("Log in").click();
  await expect(page.getByRole("alert")).toHaveText("The username or password is wrong.");
  await app.look("login");
  await app.field("Password").fill(PASSWORD);
  await app.button("Log in").click();
  await app.button("Tools").click();
  await expect(page.getByRole("switch", { name: "Commands" })).toBeDisabled();
  await page.goto(`${freshSite.url}/admin`);
  await expect(page.getByText("There is no such page")).toBeVisible();
});

test("a local server is one click; providers are tested and edited, and a fallback takes over", async ({
  page,
  freshSite,
  model,
}) => {
  const token = freshSite.setupLink.split("#")[1];
  await post(page.request, `${freshSite.url}/api/v1/setup`, { token, username: "admin", password: PASSWORD });
  await model.lists("small", "large", "tiny");
  const found = {
    label: "Ollama",
    name: "ollama",
    kind: "openai-chat",
    base_url: model.url,
    models: ["small", "large"],
  };
  await page.route("**/find-local", (route) => route.fulfill({ json: { items: [found] } }));
  const app = new App(page);
  await page.goto(freshSite.url);
  await page.getByRole("link", { name: "Add provider" }).click();
  await app.button("Add provider").click();
  await expect(app.dialog).toContainText("Ollama is running on this machine, with 2 models.");
  await app.look("add-provider");
  await app.button("Use Ollama").click();

  await model.will(refusal(401, "Incorrect API key"));
  await app.button("Test").click();
  await expect(page.getByRole("alert")).toContainText("Incorrect API key");

  await app.choose("Actions for ollama", "Edit");
  await app.field("API key").fill("sk-new-0123456789");
  await app.button("Add a header").click();
  await app.field("Header").fill("X-Team");
  await app.field("Value").fill("blue");
  await app.button("List models").click();
  await page.getByRole("checkbox", { name: "tiny" }).check();
  await app.look("edit-provider");
  await app.button("Save").click();
  await expect(app.button("Settings of tiny")).toBeVisible();

  await app.button("Settings of small").click();
  await app.field("Context size, in tokens").fill("32000");
  await app.field("Takes a reasoning effort").check();
  await app.field("Input").fill("1.5");
  await app.field("Output").fill("6");
  await app.field("Add a fallback").selectOption("ollama/large");
  await app.look("model-settings");
  await app.button("Save").click();
  await expect(page.getByText(/32K context.*\$1.5 \/ \$6 · falls back to ollama\/large/)).toBeVisible();
  await app.look("providers");

  await app.go("Back to chats");
  await app.button("Reasoning effort: Default").click();
  await page.getByRole("menuitemradio", { name: "High" }).click();
  await model.will("Thought hard", refusal(404, "No such model"), "From the fallback");
  await app.send("Think");
  await app.finished("Thought hard");
  expect(await model.lastRequest()).toContain('"reasoning_effort":"high"');
  await app.send("Again");
  await app.finished(/Switched to ollama\/large.*From the fallback/);
});

test("personal settings: instructions, password, theme and Chinese", async ({ app, model, page, expectedErrors }) => {
  await app.sidebar();
  await app.choose(/^Account/, "Settings");
  await app.field("Personal instructions").fill("Call me Captain");
  await app.button("Save").click();
  await app.button("Dismiss").click();
  await app.look("settings");

  await app.go("Login and tokens");
  await app.button("Change password").click();
  await app.field("Current password").fill(PASSWORD);
  await app.field("New password").fill("another long password");
  await app.button("Save").click();
  await expect(page.getByText("Password changed")).toBeVisible();

  await app.go("Settings");
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const before = await background();
  await page.getByRole("radio", { name: app.narrow ? "Light" : "Dark" }).check();
  await app.field("Language").selectOption("简体中文");
  await expect(page.getByRole("heading", { name: "设置" })).toBeVisible();
  expect(await background()).not.toBe(before);
  await page.getByRole("radio", { name: "跟随系统" }).check();

  await model.will("**你好：**船长。");
  await page.goto(new URL("/", page.url()).href);
  await app.field("消息").fill("你好");
  await app.button("发送").click();
  await expect(app.button("重新生成")).toBeVisible();
  expect(await model.lastRequest()).toContain("Call me Captain");
  expect(
    await page.evaluate(() =>
      performance
        .getEntriesByType("resource")
        .map(({ name }) => name)
        .join(),
    ),
  ).not.toContain("catalogue.en-");
  await app.look("chinese");

  expectedErrors.push(/status of 400/);
  await model.will(refusal(402, "Insufficient credit"));
  await app.button("重新生成").click();
  await expect(page.getByRole("alert")).toContainText("服务商账户余额不足");
  await page.reload();
  await expect(page.getByRole("alert")).toContainText("服务商账户余额不足");
  await app.choose("对话操作", "重命名");
  await app.field("标题").fill("长".repeat(300));
  await page.keyboard.press("Enter");
  await expect(app.dialog).toContainText("标题最多 200 个字符");
});
