import { App, file } from "./support/app";
import { call, command, refusal } from "./support/daemons";
import { expect, PASSWORD, post, setUp, test } from "./support/fixtures";

test("a message typed during a reply is queued, and a stopped reply can be continued", async ({ app, model, page }) => {
  await model.will([{ text: "One, two" }, "hang"], [{ text: ", three" }, { gate: "finish" }], "Queued answer");
  await app.send("Count");
  await expect(app.reply).toContainText("One, two");
  await app.send("Never mind");
  await expect(page.getByRole("list", { name: "Queued" })).toContainText("Never mind");
  await app.look("queued");
  await app.button("Take back").click();
  await expect(app.composer).toHaveValue("Never mind");

  await app.button("Stop").click();
  await expect(app.reply).toContainText("You stopped this reply.");
  await app.button("Continue").click();
  await expect(app.reply).toContainText(", three");
  await app.send("And then?");
  await page.reload();
  await expect(page.getByRole("list", { name: "Queued" })).toContainText("And then?");
  await model.release("finish");
  await app.finished("Queued answer");
});

test("a failure names its cause once, keeps the text and offers a retry", async ({ app, model, page }) => {
  await model.will(
    refusal(429, "Slow down", { "retry-after": "0" }),
    [{ text: "Half an answer" }, { gate: "break" }, "cut_off"],
    [{ text: "A whole answer" }, { usage: { input: 1200, output: 34 } }],
  );
  await app.send("Hello");
  await expect(app.reply).toContainText("Half an answer");
  await model.release("break");
  await expect(page.getByRole("alert")).toHaveCount(1);
  await expect(app.reply).toContainText(/Tried again.*Slow down.*Half an answer/);
  await app.look("failure");

  await app.button("Try again").click();
  await app.finished("A whole answer");
  await app.button("1.2K tokens").click();
  await expect(app.dialog).toContainText(/fake\/fake-model.*1,200.*34/);
  await app.look("stats");
  await page.keyboard.press("Escape");
  await app.button(/^Context: \d+% used/).click();
  await expect(app.dialog).toContainText("1,234 of 128,000 tokens");
});

test("commands are denied with a note, allowed for the chat, stopped, and asked about again", async ({
  app,
  model,
  page,
}) => {
  await model.will(
    [command("rm -r data \u202e# tidy")],
    [command("echo first")],
    [command("echo started; sleep 50")],
    [command("exit 3")],
    "Done",
  );
  await app.send("Tidy up");
  await expect(app.approval).toContainText("rm -r data U+202E# tidy");
  await app.button("Deny with a note").click();
  await app.field("Tell the model what to do instead").fill("Keep the data");
  await app.button("Deny").click();
  await expect(app.approval).toContainText("echo first");
  expect(await model.lastRequest()).toContain("Keep the data");

  await app.button("Allow in this chat").click();
  await expect(page.getByRole("region", { name: "Output" })).toHaveText("started");
  await expect(app.reply).toContainText("Running a command");
  await app.look("live-output");
  await app.button("Stop").click();
  await expect(app.reply).toContainText(/1 step not run, ran 2 commands.*Stopped/);

  await app.button("Tools").click();
  await app.look("reach");
  await app.button("Ask again").click();
  await expect(app.dialog).toContainText("You have allowed nothing");
  await page.keyboard.press("Escape");
  await app.send("Once more");
  await expect(app.button("Allow once")).toBeEnabled();
  await page.keyboard.press("Control+Enter");
  await app.finished(/Exit 3.*Done/);
});

test("calls that wait together are answered together", async ({ app, model, page }) => {
  await model.will(
    ["one", "two", "three"].map((word) => command(`echo ${word} >> words.txt`)),
    "Two of three",
  );
  await app.send("Write three words");
  await expect(app.button("Show all 3")).toBeVisible();
  await app.button("Deny").click();
  await app.button("Show all 2").click();
  await expect(page.getByRole("region", { name: "Allow these 2 steps?" })).toContainText(/echo two.*echo three/);
  await app.look("approve-together");
  await app.button("Allow all").click();
  await app.finished("Two of three");
  expect(await app.stored("words.txt")).toBe("two\nthree\n");
});

test("files are dropped and pasted, and the keyboard reaches the rest @desktop", async ({ app, model, page }) => {
  await model.will("Ready", "Got both");
  await app.send("Hello");
  await app.finished("Ready");
  await app.composer.evaluate((field) => {
    const carrying = (name: string) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([`In ${name}`], name));
      return transfer;
    };
    field.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer: carrying("dropped.txt") }));
    field.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, clipboardData: carrying("pasted.txt") }));
  });
  await expect(page.getByRole("list", { name: "Attachments" }).getByRole("listitem")).toHaveCount(2);
  await app.send("Here");
  await app.finished("Got both");
  expect([await app.stored("dropped.txt"), await app.stored("pasted.txt")]).toEqual([
    "In dropped.txt",
    "In pasted.txt",
  ]);

  await page.keyboard.press("Control+Shift+E");
  await expect(app.pane).toContainText("pasted.txt");
  await page.keyboard.press("Control+Shift+O");
  await expect(app.button("Temporary chat")).toBeVisible();
  await page.keyboard.press("Control+/");
  await expect(app.dialog).toContainText("Keyboard shortcuts");
  await app.look("shortcuts");
});

test("someone who is elsewhere is notified, once they have asked for it @desktop", async ({ app, model, page }) => {
  await page.addInitScript(() => {
    document.hasFocus = () => false;
    const told: string[] = [];
    // biome-ignore lint/suspicious/noGlobalAssign: a headless browser shows none
    Notification = Object.assign(
      function Recorded(_: string, { body }: { body: string }) {
        told.push(body);
      },
      { told, permission: "granted", requestPermission: async () => "granted" },
    ) as never;
  });
  await page.goto(`${page.url()}settings`);
  await page.getByRole("switch", { name: "Notifications" }).click();
  await app.go("Back to chats");
  await model.will([{ gate: "ask" }, command("true")], "Done");
  await app.send("Tell me");
  await expect(page).toHaveTitle(/^●/);
  await model.release("ask");
  await expect((await app.sidebar()).getByRole("link", { name: /Needs you$/ })).toBeVisible();
  await app.button("Allow once").click();
  await expect
    .poll(() => page.evaluate("Notification.told"))
    .toEqual(["An approval is waiting for you.", "The reply is ready."]);
});

test("a waiting command says what it waits for @desktop", async ({ app, model, page }) => {
  await model.will([command("echo busy; sleep 50")]);
  await app.send("First chat");
  await app.button("Allow once").click();
  await expect(page.getByRole("region", { name: "Output" })).toHaveText("busy");
  const first = app.chatUrl;

  await model.will([command("echo second")], "Both ran");
  await app.go("New chat");
  await app.send("Second chat");
  await app.button("Allow once").click();
  await expect(app.reply).toContainText("Waiting for your other command");
  await expect(page.getByRole("link", { name: "First chat Running" })).toBeVisible();
  await post(page.request, `${first}/stop`, {});
  await app.finished("Both ran");
});

test("a subagent's work and its approval appear in the parent chat", async ({ app, model }) => {
  await model.will(
    [call("spawn_subagent", { task: "Count the files" })],
    [{ text: "Counting now" }, command("ls")],
    "None",
    "There are none",
  );
  await app.send("Delegate");
  await expect(app.reply).toContainText("Counting now");
  await expect(app.approval).toContainText("A subagent asks.");
  await app.look("subagent");
  await app.button("Allow once").click();
  await app.finished(/Ran 1 subagent.*There are none/);
});

test("editing and regenerating make branches, each with its files", async ({ app, model, page }) => {
  const write = (content: string) => [call("workspace_write", { path: "plan.txt", content })];
  await model.will(write("tea\n"), "Tea it is", write("coffee\n"), "Coffee it is", "Coffee, again");
  await app.send("Plan for tea");
  await app.finished("Tea it is");

  await app.button("Edit message").click();
  await page.getByRole("textbox", { name: "Edit message" }).fill("Plan for coffee");
  await page.getByRole("checkbox", { name: /^Also restore the file/ }).check();
  await app.look("edit");
  await app.button("Send", page.getByRole("article", { name: "You" })).click();
  await app.button("Restore", app.dialog).click();
  await app.button("Dismiss").click();
  await app.finished("Coffee it is");
  expect(await model.lastRequest()).not.toContain("Plan for tea");

  await app.button("Previous version").click();
  await app.finished("Tea it is");
  await expect(page.getByText("1 file differs from how this branch left it.")).toBeVisible();
  await app.look("branch");
  expect(await app.stored("plan.txt")).toBe("coffee\n");
  await app.button("Restore files").click();
  await app.button("Restore", app.dialog).click();
  await expect.poll(() => app.stored("plan.txt")).toBe("tea\n");
  await app.button("Dismiss").click();

  await app.button("Next version").click();
  await app.finished("Coffee it is");
  await app.button("Restore files").click();
  await app.button("Restore", app.dialog).click();
  await app.button("Dismiss").click();
  await expect(app.button("Undo", app.reply)).toBeVisible();
  await app.choose("Regenerate", "Restore files and regenerate");
  await app.finished(/Coffee, again.*2 \/ 2/);
  expect(await app.stored("plan.txt")).toBeNull();
});

test("the composer keeps drafts, waits for an IME, and sends the chat's options", async ({ app, model, page }) => {
  await app.composer.fill("你好");
  await app.composer.dispatchEvent("keydown", { key: "Enter", keyCode: 229, ctrlKey: app.narrow });
  await page.reload();
  await expect(app.composer).toHaveValue("你好");
  expect(await (await page.request.get(`${page.url()}api/v1/chats`)).json()).toMatchObject({ items: [] });

  await app.button("Model: fake-model").click();
  await app.look("models");
  await app.field("Find a model").fill("spare");
  await expect(page.getByRole("menuitemradio")).toHaveCount(1);
  await page.getByRole("menuitemradio").click();
  await app.button("Instructions for this chat").click();
  await app.field("Instructions").fill("Answer in rhyme");
  await app.button("Save").click();
  await app.button("Tools").click();
  await page.getByRole("switch", { name: "Commands" }).click();
  await page.keyboard.press("Escape");

  await model.will("Hello, fellow", "Two files");
  await app.pick(app.button("Attach files"), [file("notes.txt", "first")]);
  await app.composer.press(app.narrow ? "Control+Enter" : "Enter");
  await app.finished("Hello, fellow");
  const request = await model.lastRequest();
  for (const part of ['"spare-model"', "Answer in rhyme", "notes.txt"]) expect(request).toContain(part);
  expect(request).not.toContain('"name":"run_command"');

  await app.pick(app.button("Attach files"), [file("notes.txt", "second")]);
  await expect(app.button("Send")).toBeEnabled();
  await page.reload();
  await expect(page.getByRole("list", { name: "Attachments" })).toContainText("notes (2).txt");
  await app.send("And this");
  await app.finished("Two files");
  expect([await app.stored("notes.txt"), await app.stored("notes (2).txt")]).toEqual(["first", "second"]);

  await model.will("Fresh");
  await app.go("New chat");
  await app.send("Another chat");
  await app.finished("Fresh");
  expect(await app.stored("notes.txt")).toBeNull();
});

test("ten tabs follow one reply, and none hangs @desktop", async ({ app, model, context, page }) => {
  await model.will([{ text: "Before" }, { gate: "tabs" }, { text: " and after" }]);
  await app.send("Stream");
  const tabs = [app];
  while (tabs.length < 10) {
    const tab = new App(await context.newPage());
    await tab.page.goto(page.url());
    await expect(tab.reply).toContainText("Before");
    tabs.push(tab);
  }
  await model.release("tabs");
  for (const tab of tabs) await tab.finished("Before and after");
});

test("an approval outlives a restart, and the page reconnects by itself", async ({
  page,
  freshSite,
  model,
  request,
  expectedErrors,
}) => {
  expectedErrors.push(/net::ERR_/);
  await setUp(freshSite, model, request);
  await post(page.request, `${freshSite.url}/api/v1/login`, { username: "admin", password: PASSWORD });
  const app = new App(page);
  await page.goto(freshSite.url);
  await model.will([command("echo survived")], "It ran");
  await app.send("Run it");
  await expect(app.approval).toBeVisible();

  await freshSite.stopDaemons();
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await freshSite.startDaemons();
  await expect(page.getByText("Reconnecting")).toBeHidden();
  await app.button("Allow once").click();
  await app.finished("It ran");
});

test("an old step's output is fetched when it is unfolded", async ({ app, page }) => {
  const { origin } = new URL(page.url());
  const step = (name: string) => ({
    type: "tool",
    call: name,
    tool: "run_command",
    arguments: { command: `cat ${name}` },
    started: true,
    live_output: "",
    result: { ok: true, output: `The ${name} begins\n${"and goes on\n".repeat(2500)}`, duration_ms: 5 },
  });
  const reply = { id: 1, role: "assistant", status: "completed", outcome: {}, created_at: 1 };
  const messages = [{ ...reply, parts: [step("first"), step("second")] }];
  await post(page.request, `${origin}/api/v1/me/import`, {
    format: "bulkhead-chat",
    version: 1,
    chat: { id: "a" },
    messages,
  });
  const { items } = await (await page.request.get(`${origin}/api/v1/chats`)).json();
  await page.goto(`${origin}/c/${items[0].id}`);
  await app.button(/^Ran 2 commands/).click();

  const fetched = page.waitForResponse(/\/parts\/0$/);
  await app.button("cat first").click();
  await fetched;
  await expect(page.getByRole("region", { name: "Output" })).toContainText("The first begins");
  await app.look("fetched-step");
});
