import { expect, test } from "vitest";
import { spoken, voiceFor } from "./speech";

test("a reply is read without its marks, addresses and code", () => {
  const reply =
    "# Plan\n\nSee **the [notes](https://example.com)**. Pi is 3.14!\n\n```sh\nls\n```\n\n- 一。二。\n\n|a|b|\n|-|-|\n|1|2|";
  expect(spoken(reply)).toEqual(["Plan", "See the notes.", "Pi is 3.14!", "一。", "二。", "a, b", "1, 2"]);
  expect(spoken("word ".repeat(200)).join("")).toBe("word ".repeat(200).trim());
});

test("the voice is a local one that can read the script", () => {
  const voice = (lang: string, localService = true) => ({ lang, localService, default: false });
  const voices = [voice("ja-JP", false), voice("de-DE"), voice("zh_CN"), voice("en-US"), voice("en-GB")];
  const chosen = (text: string, ...preferred: string[]) => voiceFor(text, voices, preferred)?.lang;
  expect([chosen("Hello", "zh-CN"), chosen("Hello", "en-GB"), chosen("你好", "de")]).toEqual([
    "en-US",
    "en-GB",
    "zh_CN",
  ]);
  expect(chosen("今日は")).toBeUndefined();
});
