import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { App } from "./support/app";
import { expect, PASSWORD, setUp, test } from "./support/fixtures";

const authenticator = `import base64, hmac, sys, time
mac = hmac.digest(base64.b32decode(sys.argv[1]), (int(time.time()) // 30).to_bytes(8, "big"), "sha1")
print("%06d" % (int.from_bytes(mac[mac[-1] & 15:][:4], "big") % 2**31 % 10**6), end="")`;

async function shownOnce(app: App, name: string) {
  await expect(app.button("Done")).toBeVisible();
  const text = await app.dialog.locator("code").innerText();
  await app.look(name);
  await app.button("Done").click();
  return text;
}

async function enter(app: App, button: string) {
  await app.field("Username").fill("alice");
  await app.field("Password").fill(PASSWORD);
  await app.button(button).click();
}

test("someone is invited into a group, secures her account and is deactivated", async ({
  page,
  visitor: alice,
  freshSite,
  model,
  expectedErrors,
}) => {
  expectedErrors.push(/status of (401|403|428)/);
  await setUp(freshSite, model, page.request);
  const admin = new App(page);
  await page.goto(`${freshSite.url}/admin/groups`);
  await admin.button("Add group").click();
  await admin.field("Name").fill("Builders");
  await admin.button("Add").click();
  await expect(page.getByText("0 members")).toBeVisible();
  await admin.look("groups");

  await admin.go("Sandbox");
  await admin.button("Choose").click();
  await page.getByRole("radio", { name: "Chosen people" }).check();
  await page.getByRole("checkbox", { name: "Builders" }).check();
  await admin.look("audience");
  await admin.button("Save", admin.dialog).click();
  await expect(admin.dialog).toBeHidden();

  await admin.go("People");
  await admin.button("Invite someone").click();
  await page.getByRole("checkbox", { name: "Builders" }).check();
  await admin.button("Make link").click();
  const link = await shownOnce(admin, "invitation");

  await alice.page.goto(link);
  await expect(alice.field("Username")).toBeVisible();
  await alice.look("join");
  await enter(alice, "Create account");
  await expect(alice.composer).toBeVisible();
  const session = await (await alice.page.request.get(`${freshSite.url}/api/v1/session`)).json();
  expect(session.capabilities).toContain("commands");

  await alice.page.goto(`${freshSite.url}/settings/access`);
  await alice.button("Set up").click();
  await alice.field("Current password").fill(PASSWORD);
  await alice.button("Continue").click();
  const secret = await alice.page.locator("[role=dialog] code").innerText();
  await alice.look("two-step");
  await alice.field("Code").fill(execFileSync("python3", ["-c", authenticator, secret]).toString());
  await alice.button("Turn on").click();
  const [recovery = ""] = (await shownOnce(alice, "recovery-codes")).split("\n");
  await alice.button("New token").click();
  await alice.field("Name").fill("Backup script");
  await alice.button("Make token").click();
  expect(await shownOnce(alice, "token")).toMatch(/^bh_/);
  await alice.look("access");

  await alice.page.context().clearCookies();
  await alice.page.reload();
  await enter(alice, "Log in");
  await alice.field("Code").fill(recovery);
  await alice.look("login-code");
  await alice.button("Log in").click();
  await expect(alice.page.getByText("9 are left.")).toBeVisible();
  await alice.button("End login").click();
  await expect(alice.button("End login")).toBeHidden();

  await page.reload();
  await admin.choose("Actions for alice", "Deactivate");
  await admin.button("Deactivate").click();
  await expect(page.getByText("Inactive", { exact: true })).toBeVisible();
  await admin.look("team");
  await alice.page.reload();
  await enter(alice, "Log in");
  await expect(alice.page.getByText("This account is not active.")).toBeVisible();
});

test("an admin sets up single sign-on, and a newcomer uses it", async ({
  page,
  visitor: bob,
  freshSite,
  model,
  expectedErrors,
}) => {
  await setUp(freshSite, model, page.request);
  const admin = new App(page);
  await page.goto(`${freshSite.url}/admin/sso`);
  const script = join(__dirname, "../support/identity_provider.mjs");
  const provider = spawn(process.execPath, [script, await page.locator("main code").innerText(), "client secret"]);
  try {
    const issuer = /http:\S+/.exec(String(await once(provider.stdout, "data")))?.[0] ?? "";
    await admin.field("Issuer").fill(issuer);
    await admin.field("Client ID").fill("bulkhead");
    await admin.field("Client secret").fill("client secret");
    await page.getByRole("checkbox", { name: "Make an account" }).check();
    await admin.button("Save").click();
    await expect(admin.button("Turn off")).toBeVisible();
    await admin.look("sign-on");

    expectedErrors.push(new RegExp(`^a request to ${issuer}/`));
    await bob.page.goto(`${freshSite.url}/settings/usage`);
    await bob.button("Continue with SSO").click();
    await expect(bob.page.getByText("did not let you in")).toBeVisible();
    await bob.look("login-sso");
    await fetch(`${issuer}/next`, { method: "POST", body: JSON.stringify({ sub: "7", email: "bob@example.com" }) });
    await bob.button("Continue with SSO").click();
    await expect(bob.page.getByRole("heading", { name: "Your usage" })).toBeVisible();

    // A refusal is not shown again once a password has worked.
    await bob.page.goto("about:blank");
    await bob.page.context().clearCookies();
    await bob.page.context().addCookies([{ name: "bulkhead_sso_problem", value: "Turned%20away", url: freshSite.url }]);
    await bob.page.goto(`${freshSite.url}/settings/access`);
    await expect(bob.page.getByText("Turned away")).toBeVisible();
    await bob.field("Username").fill("admin");
    await bob.field("Password").fill(PASSWORD);
    await bob.button("Log in").click();
    await expect(bob.page.getByText("This browser")).toBeVisible();
    await expect(bob.page.getByText("Turned away")).toBeHidden();
  } finally {
    provider.kill();
  }
});
