import type { App } from "./support/app";
import { call, command } from "./support/daemons";
import { expect, test } from "./support/fixtures";
import { viteStarter } from "./support/vite";

const edit = (from: string, to: string) =>
  call("workspace_edit", { path: "src/App.jsx", old_text: from, new_text: to });

test("a stock Vite app is previewed, edited by the model, reloads, and is undone @desktop", async ({
  app,
  model,
  page,
  expectedErrors,
}) => {
  await model.will("Send it.");
  await app.send("I have an app");
  await app.finished();
  await expect(await page.request.put(`${app.chatUrl}/files/app.tar`, { data: viteStarter() })).toBeOK();
  const serve = call("run_command", { command: "node node_modules/vite/bin/vite.js", run_in_background: true });
  await model.will([command("tar -xf app.tar && rm app.tar")], [serve], "It runs.");
  await app.send("Run it");
  await app.button("Allow in this chat").click();
  await app.finished("It runs.");

  await app.button("Preview port 5173").click();
  const [heading, counter] = [app.preview.locator("h1"), app.preview.getByRole("button")];
  await expect(heading).toHaveText("Get started");
  await counter.click();
  await expect(counter).toHaveText("Count is 1");

  await model.will([edit("Get started", "Tea shop")], "Renamed.");
  await app.send("Call it Tea shop");
  await app.finished("Renamed.");
  await expect(heading).toHaveText("Tea shop");
  await expect(counter, "the page kept its state, so the reload was hot").toHaveText("Count is 1");
  await app.look("dev-server");
  await app.button("Undo", app.reply).click();
  await expect(heading).toHaveText("Get started");

  const errors = app.pane.getByRole("region", { name: "Errors in the page" });
  await expect(errors).toBeHidden();
  expectedErrors.push(/\[vite\]|status of 50|WebSocket/);
  await model.will([edit("Get started</h1>", "Broken</h2>")], "Changed.");
  await app.send("Change it again");
  await expect(errors).toContainText(/closing tag.*App\.jsx/s);
  await app.look("dev-server-errors");

  await page.request.delete(`${app.chatUrl}/computer`);
  await expect(app.pane).toContainText("Nothing listens on port 5173");
});

async function openTerminal(app: App) {
  await app.button("Workspace").click();
  await app.button("Terminal").click();
  return app.pane.locator(".xterm-rows");
}

test("a person works in the terminal, comes back to it, and previews what they serve", async ({ app, model, page }) => {
  await model.will("Hello.");
  await app.send("Hi");
  await app.finished();
  const screen = await openTerminal(app);
  await expect(screen).toContainText("/workspace $");
  await page.keyboard.type("word=kept; echo '<h1>Mine</h1>' > index.html; ls\n");
  await expect(screen).toContainText(/ls\s*index\.html/);
  await page.keyboard.type("sh -c 'echo asleep$((1 + 1)); exec sleep 600'\n");
  await expect(screen).toContainText("asleep2");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+c");
  await expect(screen).toContainText(/\^C\s*\/workspace \$/);
  await page.keyboard.type("python3 -m http.server 8123 & echo $((6 * 7))\n");
  await expect(screen).toContainText("Serving HTTP");
  await app.look("terminal");

  await page.reload();
  await openTerminal(app);
  await expect(screen).toContainText("Serving HTTP");
  await page.keyboard.type("echo it is $word\n");
  await expect(screen).toContainText("it is kept");

  await app.button("All files").click();
  await app.pane.getByRole("radio", { name: "History" }).check();
  await expect(app.pane).toContainText("index.html");
  await app.button("Close workspace").click();
  await app.button("Preview port 8123").click();
  await expect(app.preview.locator("h1")).toHaveText("Mine");

  await app.button("All files").click();
  await app.button("Terminal").click();
  await expect(screen).toContainText("it is kept");
  await page.keyboard.type("kill %1; exit\n");
  await expect(app.pane).toContainText("The shell has ended.");
  await app.button("Start a new one").click();
  await expect(screen).toHaveText(/^\/workspace \$\s*$/);
});
