import { App } from "./support/app";
import { call } from "./support/daemons";
import { expect, setUp, test } from "./support/fixtures";
import { startIndex } from "./support/packages";

test("an admin sets up packages and hosts, and a chat uses both", async ({ page, freshSite, model }) => {
  test.slow();
  const [app, host] = [new App(page), await startIndex()];
  await setUp(freshSite, model, page.request);
  await page.goto(`${freshSite.url}/admin/packages`);
  await app.field("Python index").fill(`http://${host}/simple/`);
  await app.button("Save").click();
  await expect(page.getByText("Saved")).toBeVisible();
  await app.button("Add the data and documents set").click();
  await expect(app.field("Requirements")).toHaveValue(/pandas/);
  await app.field("Requirements").fill("shared");
  await app.button("Install").click();
  await app.button(/^1 package installed/).click();
  await expect(page.getByText("shared 1.0", { exact: true })).toBeVisible();
  await app.look("packages");

  await app.tab("Network");
  await app.field("Allowed hosts").fill(host);
  await app.button("Save").click();
  await expect(app.button("Save")).toBeHidden();

  await page.goto(`${freshSite.url}/settings/connections`);
  await app.button("Add a token").click();
  await app.field("Host").fill(host);
  await page.getByLabel("Token", { exact: true }).fill("token-0123456789");
  await app.look("add-token");
  await app.button("Save").click();
  await expect(page.getByText(host, { exact: true })).toBeVisible();
  await app.look("tokens");

  await page.goto(freshSite.url);
  const script = `import shared, own, urllib.request as r; print("status", r.urlopen("http://${host}/").status)`;
  await model.will(
    [call("run_command", { command: "pip install own" })],
    [call("run_command", { command: `python3 -c '${script}'; getent hosts other.test`, network: [host] })],
    [call("run_python", { code: "import own" })],
    "All done.",
  );
  await app.send("Install it and try it");
  await app.button("Allow once").click();
  const install = page.getByRole("region", { name: "This chat wants packages. Allow them?" });
  await expect(install.getByRole("listitem").first()).toHaveText("pip: own");
  await expect(app.button("Allow once")).toBeHidden();
  await expect(page.getByText("Waiting for your approval")).toBeVisible();
  await app.look("approve-install");
  await app.button("Allow in this chat").click();
  await expect(app.approval.getByRole("list", { name: /^With a stored token/ })).toHaveText(host);
  await app.look("approve-network");
  await app.button("Allow once").click();
  await expect(page.getByText("No network except packages")).toBeVisible();
  await app.button("Deny").click();
  await app.finished("All done.");
  expect(await model.lastRequest()).toContain("status 200");

  await app.button("Computer").click();
  await app.look("computer-reset");
  await app.button("Reset packages").click();
  await page
    .getByRole("dialog", { name: "Reset this chat's packages?" })
    .getByRole("button", { name: "Reset packages" })
    .click();
  await expect(app.button("Computer")).toBeHidden();

  await page.goto(`${freshSite.url}/admin/packages`);
  await page.getByRole("searchbox", { name: "Search by name" }).fill("own");
  await expect(page.getByText(/^pip · Install · /)).toBeHidden();
  await page.getByText(/^pip · admin · chat /).scrollIntoViewIfNeeded();
  await app.look("packages-taken");

  await page.goto(`${freshSite.url}/admin/network`);
  await expect(page.getByText("other.test")).toBeVisible();
  await expect(page.getByText(/^Command · admin · .* received$/)).toBeVisible();
  await app.look("network");
});
