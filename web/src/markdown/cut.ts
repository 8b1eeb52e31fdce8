import { openFence } from "./fences";
import { openFormula } from "./math";

/**
 * Where the block begins in which `earlier` was cut off, if `later` goes on inside it. The rest of some code, a
 * formula or a table cannot be read without its beginning.
 */
export function cutBlock(earlier: string, later: string): number | undefined {
  const fence = openFence(earlier);
  if (fence === undefined) {
    const formula = openFormula(earlier);
    if (formula !== undefined) return formula;
    const isRow = /^\s*.*\|/.test(later) && !/^\s*\|.*\n\|[-: |]+\n/.test(later);
    return isRow ? /^\|.*\n\|[-: |]+(\n\|.*)*\n?(?![\s\S])/m.exec(earlier)?.index : undefined;
  }
  // Some models open the block anew, with its language or without.
  const first = /^\s*(?:```|~~~)(.*)/m.exec(later);
  const reopens = first && (/\w/.test(first[1] ?? "") || (first.index === 0 && isBlock(later)));
  return reopens ? undefined : fence;
}

/** A bare fence, code and another bare fence. A fence that only closes is followed by a blank line. */
const isBlock = (text: string) => /^\s*(```|~~~)\n(?!\n)[\s\S]*?\n\s*\1 *(\n|$)/.test(text);
