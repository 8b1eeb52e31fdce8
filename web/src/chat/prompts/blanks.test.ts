import { expect, test } from "vitest";
import { blanksIn, fill } from "./blanks";

test("each blank is asked for once, and what is filled in stays text", () => {
  const text = "{{ 港口 }} on {{day of week}}, {{港口}} again; {{kept}} {{}} {a}";
  expect(blanksIn(text)).toEqual(["港口", "day of week", "kept"]);
  const values: Record<string, string> = { 港口: "$& {{day of week}}", "day of week": "Monday" };
  expect(fill(text, (blank) => values[blank] ?? "")).toBe(
    "$& {{day of week}} on Monday, $& {{day of week}} again; {{kept}} {{}} {a}",
  );
});
