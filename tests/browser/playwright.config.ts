import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const chromium = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  // A snap cannot read temporary folders; without a path, Playwright uses its own Chromium.
  .find((path) => !path.startsWith("/snap/") && existsSync(path));

const unwanted = [
  // Chromium renders parts of its own window in processes of their own, which take a quarter of a test's CPU time.
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI,WebUIReloadButton",
  "SpareRendererForSitePerProcess",
  // This list replaces Playwright's, of which these matter here.
  "PaintHolding,HttpsUpgrades,DestroyProfileOnBrowserClose,AvoidUnnecessaryBeforeUnloadCheckSync",
  "AvoidCorsURLLoaderRestartOnRedirect",
];

export default defineConfig({
  testMatch: "*.spec.ts",
  outputDir: join(__dirname, "../../web/test-results"),
  workers: 2,
  forbidOnly: true,
  // One that passes only the second time is listed as flaky. Tests of containment get no second try.
  retries: 1,
  // Generous, so that a loaded machine is slow but not wrong.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    actionTimeout: 30_000,
    locale: "en-US",
    reducedMotion: "reduce",
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: chromium,
      args: [
        // A request to another origin fails a test, and must not get out either.
        "--no-proxy-server",
        "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        // A beep, in place of a microphone.
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        `--disable-features=${unwanted.join()}`,
      ],
    },
  },
  projects: [
    { name: "desktop", use: { viewport: { width: 1440, height: 900 }, colorScheme: "light" } },
    {
      name: "phone",
      grepInvert: /@desktop/,
      use: { viewport: { width: 390, height: 844 }, colorScheme: "dark", isMobile: true, hasTouch: true },
    },
  ],
});
