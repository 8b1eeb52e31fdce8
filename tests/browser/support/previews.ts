import type { Page } from "@playwright/test";
import type { App } from "./app";
import { call, type Model } from "./daemons";

/** Has the model write these files, and opens the first. */
export async function showPage(app: App, model: Model, files: Record<string, string>) {
  const writes = Object.entries(files).map(([path, content]) => call("workspace_write", { path, content }));
  await model.will(writes, "Written.");
  await app.send("Make a page");
  await app.finished("Written.");
  await app.button("Workspace").click();
  for (const name of Object.keys(files)[0]?.split("/") ?? []) {
    await app.pane.getByRole("listitem").getByText(name, { exact: true }).click();
  }
}

/** As in a browser that cannot find names under `localhost`. */
export const withoutOwnSites = (page: Page) => page.context().route(/^http:\/\/\w+\.localhost:/, (it) => it.abort());
