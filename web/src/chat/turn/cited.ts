const ADDRESS = /https?:\/\/[^\s<>"`\]，。；、）]+/g;

/** As a browser would spell it, without a fragment or a final slash. */
export function comparable(address: string) {
  try {
    const { origin, pathname, search } = new URL(address);
    return origin + pathname.replace(/\/$/, "") + search;
  } catch {
    return address;
  }
}

/** The whole addresses in a reply, each as `comparable` spells it. */
export function citedIn(text: string) {
  return new Set(Array.from(text.matchAll(ADDRESS), ([found]) => comparable(trimmed(found))));
}

/** Ends at the bracket that closes a link, and before a sentence's punctuation. */
function trimmed(found: string) {
  let [depth, end] = [0, 0];
  for (; end < found.length; end++) {
    if (found[end] === "(") depth++;
    if (found[end] === ")" && --depth < 0) return found.slice(0, end);
  }
  while (end > 0 && ".,;:!?*'".includes(found.charAt(end - 1))) end--;
  return found.slice(0, end);
}
