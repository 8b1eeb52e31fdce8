import { expect, test } from "vitest";
import { translateSentences } from "./sentences";
import chinese from "./server.zh";

test("a known sentence is translated with its values, and a quotation is kept", () => {
  const message = "The username $& (x) is taken. Choose another. (HTTP 409: {})";
  expect(translateSentences(message, chinese)).toBe("用户名 $& (x) 已被使用，请另选一个。 (HTTP 409: {})");
});

test("the server still says every sentence that has a translation", () => {
  const files = import.meta.glob<string>("../../../{panel,execd}/src/**/*.rs", {
    eager: true,
    query: "?raw",
    import: "default",
  });
  const source = Object.values(files)
    .join()
    .replace(/\\\n\s*/g, "")
    .replace(/{\w+}/g, "{}");
  expect(Object.keys(chinese).filter((sentence) => !source.includes(sentence))).toEqual([]);
});
