import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

export default defineConfig({
  ...tests,
  testMatch: "*.measure.ts",
  workers: 1,
  timeout: 900_000,
  use: { ...tests.use, reducedMotion: "no-preference" },
  projects: tests.projects?.slice(0, 1),
});
