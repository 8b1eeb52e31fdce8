import { expect, test, vi } from "vitest";
import { rebase, rebasedPatch } from "./rebase";

vi.mock("@/i18n", () => ({ t: String }));
vi.mock("./client", () => ({}));

test("a patch has only what the person changed", () => {
  const seen = { name: "ann", admin: true, groups: ["a"] };
  const current = { name: "ann", admin: false, groups: [] };
  expect(rebasedPatch(seen, { ...seen, name: "anna" }, current)).toEqual({ name: "anna" });
});

test("a list keeps what others added and removed", () => {
  expect(rebase(["a", "b", "c"], ["a", "c", "mine"], ["a", "b", "theirs"])).toEqual(["a", "theirs", "mine"]);
});

test("a list of objects that both changed is refused", () => {
  expect(() => rebase([{ price: 1 }], [{ price: 2 }], [{ price: 3 }])).toThrow("ui.outOfDate");
});

test("fields merge at any depth, and one that both changed is refused", () => {
  const seen = { each: { tokens: 1, turns: 1 } };
  const current = { each: { tokens: 1, turns: null } };
  expect(rebase(seen, { each: { tokens: 5, turns: 1 } }, current)).toEqual({ each: { tokens: 5, turns: null } });
  expect(() => rebase(seen, { each: { tokens: 1, turns: 2 } }, current)).toThrow("ui.outOfDate");
  expect(() => rebase(["a"], null, ["b"])).toThrow("ui.outOfDate");
});
