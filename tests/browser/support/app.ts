import { readFileSync } from "node:fs";
import { expect, type Locator, type Page, test } from "@playwright/test";
import axe from "axe-core";

export const file = (name: string, contents: string | Buffer) => ({
  name,
  mimeType: "application/octet-stream",
  buffer: Buffer.from(contents),
});

/** The app as a person uses it, at either width. */
export class App {
  readonly page: Page;
  readonly narrow: boolean;
  readonly composer: Locator;
  readonly reply: Locator;
  readonly approval: Locator;
  readonly dialog: Locator;
  readonly pane: Locator;

  constructor(page: Page) {
    this.page = page;
    this.narrow = (page.viewportSize()?.width ?? 0) < 768;
    this.composer = page.getByRole("textbox", { name: "Message", exact: true });
    this.reply = page.getByRole("article", { name: "Reply" }).last();
    this.approval = page.getByRole("region", { name: "Run this command?" });
    this.dialog = page.getByRole("dialog").last();
    this.pane = page.getByRole(this.narrow ? "dialog" : "complementary", { name: "Workspace", exact: true });
  }

  /** The API's address for the chat on show. */
  get chatUrl() {
    return this.page.url().replace("/c/", "/api/v1/chats/");
  }

  /** The previewed page, inside the panel's frame around it. */
  get preview() {
    return this.pane.locator("iframe").contentFrame().locator("iframe").contentFrame();
  }

  button(name: string | RegExp, within: Locator | Page = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  field(name: string) {
    return this.page.getByLabel(name, { exact: true });
  }

  menuItem(name: string) {
    return this.page.getByRole("menuitem", { name, exact: true });
  }

  async choose(menu: string | RegExp, item: string) {
    await this.button(menu).click();
    await this.menuItem(item).click();
  }

  /** Presses a dialog's button, and waits until the server's answer has closed that dialog. */
  async confirm(name: string | RegExp) {
    const button = await this.button(name, this.dialog).elementHandle();
    await button?.click();
    await button?.waitForElementState("hidden");
  }

  async send(text: string) {
    await this.composer.fill(text);
    await this.button(/^Send( after this reply)?$/).click();
    await expect(this.page).toHaveURL(/\/c\//);
    await expect(this.composer).toHaveValue("");
  }

  async finished(text?: string | RegExp) {
    if (text) await expect(this.reply).toContainText(text);
    await expect(this.button("Regenerate", this.reply)).toBeEnabled();
  }

  async pick(opener: Locator, files: string | ReturnType<typeof file>[]) {
    const isMenu = (await opener.getAttribute("aria-haspopup")) === "menu";
    if (isMenu) await opener.click();
    const button = isMenu ? this.menuItem("From this device") : opener;
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), button.click()]);
    await chooser.setFiles(files);
  }

  async download(link: Locator) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), link.click()]);
    return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
  }

  async sidebar() {
    const sidebar = this.page.getByRole("navigation", { name: "Sidebar" });
    if (this.narrow && !(await sidebar.isVisible())) await this.button("Show sidebar").click();
    return sidebar;
  }

  async closeSidebar() {
    if (this.narrow) await this.button("Hide sidebar").click();
  }

  async go(link: string | RegExp) {
    await (await this.sidebar()).getByRole("link", { name: link, exact: true }).click();
  }

  async tab(name: string) {
    await this.page.getByRole("main").getByRole("navigation").getByRole("link", { name, exact: true }).click();
  }

  async stored(path: string) {
    const response = await this.page.request.get(`${this.chatUrl}/files/${encodeURIComponent(path)}`);
    return response.ok() ? (await response.body()).toString("latin1") : null;
  }

  /** Checks the screen with axe and for sideways overflow. With BULKHEAD_SHOTS, saves it there in both themes. */
  async look(name: string) {
    await test.step(`look at ${name}`, () => this.check(name));
    if (process.env.BULKHEAD_SHOTS)
      await test.step("screenshots", () => this.shoot(`${process.env.BULKHEAD_SHOTS}/${name}`));
  }

  private async check(name: string) {
    const { page } = this;
    await page.evaluate(`window.axe || ${`(() => { ${axe.source} })()`}`);
    const faults = await page.evaluate(async () => {
      const endless = (animation: Animation) => animation.effect?.getTiming().iterations === Number.POSITIVE_INFINITY;
      await Promise.allSettled(document.getAnimations().map((animation) => endless(animation) || animation.finished));
      // Focus guards are hidden and focusable by design: they pass the focus on at once.
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run(
        { exclude: ["[data-base-ui-focus-guard]"] },
        {
          iframes: false,
          resultTypes: ["violations"],
        },
      );
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const faults = serious.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
      const wide = [document.documentElement, ...document.querySelectorAll("main, main section")].filter(
        (element) => element.scrollWidth > element.clientWidth + 1 && element.ariaLabel !== "Output",
      );
      return [...faults, ...wide.map((element) => `too wide: ${element.outerHTML.slice(0, 120)}`)];
    });
    expect.soft(faults, name).toEqual([]);
  }

  private async shoot(stem: string) {
    const { page } = this;
    const { project } = test.info();
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      const path = `${stem}.${project.name}.${colorScheme}.png`;
      await page.screenshot({ path, animations: "disabled" });
    }
    await page.emulateMedia({ colorScheme: project.use.colorScheme });
  }
}
