const BLANK = /{{\s*([^{}\s][^{}\n]{0,59}?)\s*}}/g;

/** Each once, in the order of the text. */
export const blanksIn = (text: string) => [...new Set([...text.matchAll(BLANK)].map(([, name = ""]) => name))];

/** A blank that is left empty stays as it is, since the braces may be meant, as in a template. */
export const fill = (text: string, value: (blank: string) => string) =>
  text.replace(BLANK, (whole, name: string) => value(name) || whole);
