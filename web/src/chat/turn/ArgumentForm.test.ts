import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test, vi } from "vitest";
import { ArgumentForm } from "./ArgumentForm";

vi.mock("@/i18n", () => ({ t: String }));
vi.mock("@/i18n/format", () => ({}));
vi.mock("./calls", () => ({}));

test("an id too long for a float shows its own digits and origin, or that it is rounded", () => {
  const approval = JSON.parse(`{
    "arguments": { "a.b": { "ids": [1234567890123456789, 1234567890123456790, 1234567890123456791] } },
    "targets": [
      { "place": "[\\"a.b\\"].ids[0]", "value": "1234567890123456789", "origin": { "kind": "typed" } },
      { "place": "[\\"a.b\\"].ids[1]", "value": "1234567890123456790", "origin": { "kind": "made_up" } }
    ]
  }`);
  const text = renderToStaticMarkup(createElement(ArgumentForm, { approval })).replace(/(<[^>]*>)+/g, " ");
  expect(text).toContain("6789 chat.origin_typed 1234567890123456790 chat.origin_made_up ≈1234567890123456800");
});
