import { expect, test } from "vitest";
import { workspacePath } from "./paths";

test.each([
  ["report.md#summary", "site/report.md"],
  ["style.css?v=2", "site/style.css"],
  ["/workspace/a.md?up=../..#top", "a.md"],
  ["a%23b%3F.md#top", "site/a#b?.md"],
  ["a#b?c%25.txt", "site/a#b?c%.txt"],
  ["#summary", undefined],
  ["?page=2", undefined],
  ["https://example.com/a.md#top", undefined],
])("the link %s names %s", (href, path) => {
  expect(workspacePath(href, "site")).toBe(path);
});
