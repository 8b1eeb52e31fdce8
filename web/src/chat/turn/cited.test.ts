import { expect, test } from "vitest";
import { citedIn, comparable } from "./cited";

test("a page is cited by its whole address, and not by a longer one", () => {
  const text = "See [one](https://a.test/docs/page#top), https://a.test/Rust_(language). 或https://b.test/中文。";
  const cites = (address: string) => citedIn(text).has(comparable(address));
  const whole = ["https://a.test/docs/page/", "https://a.test/Rust_(language)", "https://b.test/%E4%B8%AD%E6%96%87"];
  expect(whole.filter(cites)).toEqual(whole);
  expect(["https://a.test/", "https://a.test/docs", "https://a.test/Rust_"].filter(cites)).toEqual([]);
});
