import { expect, test } from "vitest";
import { coded, parts, translate, translateCode, VALUE } from "./catalogue";

const entries = [...coded.map(([, entry]) => entry), ...parts];
const namesIn = (text: string) => (text.match(VALUE) ?? []).sort();

test("each code is used once, and each translation has the values of its sentence", () => {
  expect(new Set(coded.map(([code]) => code)).size).toBe(coded.length);
  const faulty = entries.filter(({ says, zh, en }) => `${namesIn(en ?? says)}` !== `${namesIn(zh)}`);
  expect(faulty).toEqual([]);
});

test("a sentence without its code is read as the same one", () => {
  for (const [code, { says }] of coded) {
    const params = Object.fromEntries([...says.matchAll(VALUE)].map(([, name]) => [name, `<${name}.txt>`]));
    const message = says.replace(VALUE, (_, name) => params[name]);
    expect(translate(message, "zh"), code).toBe(translateCode(code, params, "zh"));
  }
});

test.each([
  ["The username name is taken. Choose another. (HTTP 409: {})", "用户名 name 已被使用，请另选一个。 (HTTP 409: {})"],
  ["The name cannot be empty.", "名称不能为空。"],
  [
    "The $& group's budget of 12500 tokens for this month is used up. It starts again on 2027-02-01, or an admin can raise it.",
    "用户组 $& 的本月预算（12500 个 token）已用完，将于 2027-02-01 重置，也可以请管理员提高预算。",
  ],
  ["Chat 2: left out. The name cannot be empty.", "第 2 个对话：未导入。名称不能为空。"],
  ["An endless loop is stopped.", "死循环会被停止。"],
  ["The moon is full.", "The moon is full."],
])("%s is translated with the messages in it, and other values are kept", (message, chinese) => {
  expect(translate(message, "zh")).toBe(chinese);
});

test("the names of fields and types are not shown", () => {
  const host =
    'Nothing was changed, because of commands.network_hosts[0]: "x" is not a host and a port, like wiki.example.com:443.';
  expect(translate(host, "en")).toBe('Nothing was changed: "x" is not a host and a port, like wiki.example.com:443.');
  const number = "Nothing was changed, because of commands.limits.seconds: invalid value: integer `-1`, expected u32.";
  expect(translate(number, "en")).toMatch(/^One of the numbers/);
});
