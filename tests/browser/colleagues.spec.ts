import { App } from "./support/app";
import { expect, PASSWORD, post, setUp, test } from "./support/fixtures";

test("a form that was open while another admin made changes keeps those changes @desktop", async ({
  page,
  freshSite,
  model,
}) => {
  const [app, api, { request }] = [new App(page), `${freshSite.url}/api/v1/admin`, page];
  const get = async (path: string) => (await request.get(api + path)).json();
  const patch = (path: string, data: object) => request.patch(api + path, { data, failOnStatusCode: true });
  const save = async () => {
    await app.button("Save").click();
    await expect(app.button("Save")).toBeHidden();
  };
  await setUp(freshSite, model, request);
  const crew = await post(request, `${api}/groups`, { name: "Crew" });
  const add = (username: string, more = {}) => post(request, `${api}/users`, { username, password: PASSWORD, ...more });
  const [ann, bob] = [await add("ann", { admin: true, groups: [crew.id] }), await add("bob")];

  await page.goto(`${freshSite.url}/admin/users`);
  await app.choose("Actions for ann", "Edit");
  await patch(`/users/${ann.id}`, { admin: false, groups: [] });
  await app.field("Username").fill("anna");
  await save();
  expect((await get("/users")).items[1]).toMatchObject({ username: "anna", admin: false, groups: [] });

  await app.tab("Groups");
  await app.button("Edit").click();
  await patch(`/users/${bob.id}`, { groups: [crew.id] });
  await app.dialog.getByRole("checkbox", { name: "anna" }).check();
  await save();
  expect((await get("/groups")).items[0].members.sort()).toEqual([ann.id, bob.id].sort());

  await patch("/settings", { commands: { network_hosts: ["old.example:443"] } });
  await page.goto(`${freshSite.url}/admin/network`);
  await page.getByRole("main").getByRole("textbox").fill("old.example:443\nmine.example:443");
  await patch("/settings", { commands: { network_hosts: ["theirs.example:443"] } });
  await save();
  expect((await get("/settings")).commands.network_hosts).toEqual(["theirs.example:443", "mine.example:443"]);

  // Any save on the page brings it the newest settings.
  await page.goto(`${freshSite.url}/admin/packages`);
  await page.locator("[name=denied]").fill("left-pad");
  await patch("/settings", { packages: { min_age_days: 7 } });
  await page.getByRole("switch").click();
  await expect(page.locator("[name=age]")).toHaveValue("7");

  await patch("/settings", { retention: { days: 365, keep_pinned: true } });
  await page.goto(`${freshSite.url}/admin/storage`);
  await page.getByRole("checkbox").uncheck();
  await patch("/settings", { retention: { days: 30 } });
  await app.button("Save").click();
  await app.button("Set the period").click();
  await expect(app.dialog).toContainText("This was changed elsewhere");

  await page.goto(`${freshSite.url}/admin/limits`);
  await app.button("Add limit").click();
  await app.button("Save").click();
  await expect(app.dialog).toContainText("Fill in at least one field.");
  await app.field("Tokens a month").first().fill("7");
  await request.put(`${api}/limits`, { data: { subject: "everyone", each: { tokens: 12500, dollars: 0.004 } } });
  await app.button("Save").click();
  await expect(app.dialog).toContainText("This was changed elsewhere");
  await page.reload();
  await expect(page.getByText("Each person: $0.004 a month · 12,500 tokens a month")).toBeVisible();
});

test("a leaver's shared project is handed over, and a newcomer waits for approval", async ({
  page,
  visitor,
  freshSite,
  model,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 403/);
  const [app, api, { request }] = [new App(page), `${freshSite.url}/api/v1`, visitor.page];
  await setUp(freshSite, model, page.request);
  const { id: admin } = await (await page.request.get(`${api}/me`)).json();
  await post(page.request, `${api}/admin/groups`, { name: "Crew", members: [admin] });
  await page.request.patch(`${api}/admin/settings`, { data: { accounts: { sign_up: "approval" } } });
  await request.post(`${api}/signup`, { data: { username: "newcomer", password: PASSWORD } });

  await visitor.page.goto(`${freshSite.url}/join#dead`);
  await expect(visitor.page.getByRole("alert")).toContainText("This invitation has been used");
  await expect(visitor.page.getByText("You have been invited")).toBeHidden();
  await visitor.look("dead-invitation");
  const { token } = await post(page.request, `${api}/admin/invitations`, {});
  await visitor.page.goto(`${freshSite.url}/join#${token}`);
  await visitor.field("Username").fill("olga");
  await visitor.field("Password").fill(PASSWORD);
  await visitor.button("Create account").click();
  await expect(visitor.composer).toBeVisible();
  const { id } = await post(request, `${api}/projects`, { name: "Harbour" });
  await post(request, `${api}/projects/${id}/members`, { username: "Crew", role: "editor" });
  await visitor.page.goto("about:blank");

  await page.goto(`${freshSite.url}/p/${id}`);
  await expect(page.getByText("You are in it through Crew")).toBeVisible();
  await page.goto(`${freshSite.url}/admin/users`);
  await expect(page.getByText("Awaiting approval")).toBeVisible();
  await app.choose("Actions for olga", "Delete");
  await expect(app.dialog).toContainText("Harbourgoes to admin");
  await app.look("hand-over");
  await app.button("Delete").click();
  await expect(app.dialog).toBeHidden();
  await page.goto(`${freshSite.url}/p/${id}`);
  await expect(app.button("Share")).toBeVisible();
});
