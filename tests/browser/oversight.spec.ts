import { App, file } from "./support/app";
import { command } from "./support/daemons";
import { expect, PASSWORD, post, setUp, test } from "./support/fixtures";

const EXPORT = [
  {
    id: "c1",
    title: "Capitals",
    chat: {
      models: ["retired-model"],
      history: {
        currentId: "a2",
        messages: {
          q: { parentId: null, role: "user", content: "The capital of France?", timestamp: 1 },
          a1: { parentId: "q", role: "assistant", content: "Paris.", timestamp: 2 },
          a2: { parentId: "q", role: "assistant", content: "It is Paris.", timestamp: 3 },
        },
      },
    },
  },
];

test("a user moves in and spends a budget, an admin looks, and the user sees that", async ({
  page,
  freshSite,
  model,
}) => {
  const [app, api] = [new App(page), `${freshSite.url}/api/v1`];
  const visit = async (username: string, path: string) => {
    await page.goto("about:blank");
    await post(page.request, `${api}/login`, { username, password: PASSWORD });
    await page.goto(freshSite.url + path);
  };
  await setUp(freshSite, model, page.request);
  await post(page.request, `${api}/admin/users`, { username: "alice", password: PASSWORD });

  await visit("admin", "/admin/limits");
  await app.button("Add limit").click();
  await app.field("Tokens a month").first().fill("5000");
  await app.look("limit-dialog");
  await app.button("Save").click();
  await expect(page.getByText("Each person: 5,000 tokens a month")).toBeVisible();
  await app.look("limits");
  await app.go("Models");
  await app.button("Who may use fake/spare-model: Everyone").click();
  await app.dialog.getByRole("radio").last().check();
  await app.dialog.getByRole("checkbox", { name: "admin" }).check();
  await app.button("Save").click();
  await expect(app.button("Who may use fake/spare-model: admin")).toBeVisible();

  await visit("alice", "/settings/import");
  await app.pick(app.button("Choose a file"), [file("chats.json", JSON.stringify(EXPORT))]);
  await expect(page.getByText("Added 1 chat and 3 messages.")).toBeVisible();
  await page.reload();
  await expect(page.getByText("Added 1 chat and 3 messages.")).toBeVisible();
  await app.look("import");
  await page.goto(freshSite.url);
  await app.go(/Capitals/);
  await app.finished("It is Paris.");
  await app.button(/retired-model/).click();
  await expect(page.getByRole("menuitemradio")).toHaveCount(1);
  await page.getByRole("menuitemradio").click();
  await page.keyboard.press("Escape");
  await model.will([command("echo Madrid")], [{ text: "Madrid." }, { usage: { input: 5000, output: 100 } }]);
  await app.send("And of Spain?");
  await app.button("Allow once").click();
  await app.finished("Madrid.");
  await app.send("And of Italy?");
  await expect(page.getByRole("alert")).toContainText("Your budget of 5000 tokens");
  await page.goto(`${freshSite.url}/settings/usage`);
  await expect(page.getByRole("progressbar", { name: "Tokens" })).toHaveAttribute("aria-valuenow", "100");
  await expect(page.getByRole("img", { name: /^By day/ })).toBeVisible();
  await app.look("own-usage");
  const usage = await app.download(page.getByRole("link", { name: "Export CSV" }));
  expect(usage.bytes.toString()).toMatch(/"alice",.*"fake\/fake-model"/);

  await visit("admin", "/admin/usage");
  await expect(page.getByRole("progressbar", { name: "alice" })).toBeVisible();
  await app.look("site-usage");
  await app.button("Previous month").click();
  await expect(page.getByText("No model was used in this month")).toBeVisible();

  await app.go("Oversight");
  await app.tab("Users' chats");
  await app.field("User").selectOption({ label: "alice" });
  await expect(page.getByRole("link", { name: /Capitals/ })).toBeVisible();
  await app.look("users-chats");
  await page.getByRole("link", { name: /Capitals/ }).click();
  await expect(page.getByText("alice can see that you opened it.")).toBeVisible();
  await expect(app.button(/Regenerate|Edit|Try again|Send/)).toHaveCount(0);
  await app.look("read-chat");
  await app.button("Previous version").click();
  await expect(page.getByText("Paris.", { exact: true })).toBeVisible();

  await post(page.request, `${api}/me/sso/disconnect`, { password: PASSWORD });
  await page.goto(`${freshSite.url}/admin/audit`);
  await expect(app.button(/Disconnected single sign-on/)).toBeVisible();
  await app.button(/Run started.*echo Madrid/).click();
  await app.look("audit");
  await app.field("Kind").selectOption("Approvals");
  await page.reload();
  await expect(app.button(/Answered an approval/)).toBeVisible();
  await expect(app.button(/Run started/)).toHaveCount(0);
  const csv = await app.download(page.getByRole("link", { name: "Export CSV" }));
  expect(csv.bytes.toString().trim().split("\r\n")).toEqual([
    expect.any(String),
    expect.stringContaining("run_command"),
  ]);

  const { id } = await (await page.request.get(`${api}/me`)).json();
  await page.request.patch(`${api}/admin/users/${id}`, { data: { admin: false } });
  await app.field("Kind").selectOption("Everything");
  await page.getByRole("searchbox").fill("patch users");
  await page.keyboard.press("Enter");
  await expect(app.button(/Admin change/)).toHaveText([/Refused.*PATCH users\/admin$/]);
  await app.look("audit-refused");

  await visit("alice", "/settings/privacy");
  await expect(page.getByText("admin read “Capitals”")).toHaveCount(2);
  await app.look("privacy");
});

test("a long import shows how far it is", async ({ page, freshSite, model }) => {
  const app = new App(page);
  await setUp(freshSite, model, page.request);
  await page.goto(`${freshSite.url}/settings/import`);
  const many = Array.from({ length: 3000 }, (_, id) => ({ ...EXPORT[0], id: `c${id}` }));
  await app.pick(app.button("Choose a file"), [file("chats.json", JSON.stringify(many))]);
  await expect(page.getByRole("progressbar", { name: /^Importing chats: [1-9].* of 3,?000$/ })).toBeVisible();
  // The report does not wait for the list of chats.
  await page.route(/\/api\/v1\/chats(\?|$)/, () => {});
  await app.look("import-progress");
  await expect(page.getByText(/Added 3,?000 chats/)).toBeVisible({ timeout: 60_000 });
  await expect(page.getByRole("progressbar")).toBeHidden();
});
