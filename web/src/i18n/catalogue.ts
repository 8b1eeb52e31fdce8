/** The server's messages in people's words. `panel/src/http/codes/mod.rs` describes the files. */

import type { Language } from "@/lib/preferences";

/** `en` is there only where the server's own words are for programmers. */
export interface Entry {
  says: string;
  zh: string;
  en?: string;
}

const { "../../../panel/src/http/codes/parts.json": pieces, ...files } = import.meta.glob<object>(
  "../../../panel/src/http/codes/*.json",
  { eager: true, import: "default" },
);

export const coded: [code: string, entry: Entry][] = Object.values(files).flatMap(Object.entries);
/** Names and clauses that only occur inside messages. */
export const parts: Entry[] = Object.entries(pieces ?? {}).map(([says, zh]) => ({ says, zh }));

export const VALUE = /{@?([a-z_]+)}/g;
/** Messages quote each other no deeper than this. A hostile one could go on. */
const MAX_DEPTH = 6;

type Params = Record<string, string>;

// The most particular first, as on the server.
const patterns = [...coded.map(([, entry]) => entry), ...parts]
  .map((entry) => ({ entry, pieces: entry.says.split(VALUE), length: entry.says.replace(VALUE, "").length }))
  .sort((a, b) => Number(!a.pieces[0]) - Number(!b.pieces[0]) || b.length - a.length);

/** `pieces` are words and the names of values by turns. Only a whole sentence may have `more` after it. */
function read([lead = "", ...pieces]: string[], text: string): Params | undefined {
  if (!text.startsWith(lead)) return;
  const params: Params = {};
  let [rest, after] = [text.slice(lead.length), lead];
  for (let index = 0; index < pieces.length; index += 2) {
    after = pieces[index + 1] ?? "";
    const isLast = index + 2 === pieces.length;
    const end =
      isLast && rest.endsWith(after) ? rest.length - after.length : rest.indexOf(isLast ? `${after} ` : after);
    if (end <= 0) return;
    params[pieces[index] ?? ""] = rest.slice(0, end);
    rest = rest.slice(end + after.length);
  }
  // Or "Chat {number}" would take a whole message about that chat for its number.
  if (params.number?.includes(" ")) return;
  if (!rest) return params;
  return after.endsWith(".") && /^\s/.test(rest) ? { ...params, more: rest.slice(1) } : undefined;
}

function fill(entry: Entry, params: Params, language: Language, depth: number): string {
  const inner = (text: string) => translate(text, language, depth + 1);
  const words = (entry[language] ?? entry.says).replace(VALUE, (mark, name: string) =>
    mark[1] === "@" ? inner(params[name] ?? "") : (params[name] ?? ""),
  );
  return params.more ? `${words} ${inner(params.more)}` : words;
}

/** For a message that comes without a code, as a stored one does. What is not known stays as it is. */
export function translate(text: string, language: Language, depth = 0): string {
  if (depth > MAX_DEPTH) return text;
  for (const { entry, pieces } of patterns) {
    const params = read(pieces, text);
    if (params) return fill(entry, params, language, depth);
  }
  // A clause that was given a full stop.
  const clause = language === "zh" && text.endsWith(".") ? translate(text.slice(0, -1), language, MAX_DEPTH) : text;
  return text.startsWith(clause) ? text : `${clause}。`;
}

export function translateCode(code: string, params: Params, language: Language): string | undefined {
  const entry = coded.find(([known]) => known === code)?.[1];
  return entry && fill(entry, params, language, 0);
}
