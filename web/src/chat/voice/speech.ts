import type { Token, Tokens } from "marked";
import { parse } from "@/markdown/parse";

/** Some voices fall silent in the middle of a longer piece. */
const MAX_PIECE = 240;
const BLOCKS = ["paragraph", "heading", "list_item", "blockquote", "br", "space"];

function words(token: Token): string {
  if (["code", "html", "def"].includes(token.type)) return "\n";
  if (token.type === "table") {
    const { header, rows } = token as Tokens.Table;
    return [header, ...rows]
      .map((row) => `${row.map((cell) => cell.tokens.map(words).join("")).join(", ")}\n`)
      .join("");
  }
  const { tokens, items, text = "" } = token as Tokens.Generic;
  const inner: string = ((items as Token[] | undefined) ?? tokens)?.map(words).join("") ?? text;
  return BLOCKS.includes(token.type) ? `${inner}\n` : inner;
}

/** What a reply says, without its marks, addresses and blocks of code, a sentence or so at a time. */
export function spoken(markdown: string): string[] {
  const sentences = parse(markdown)
    .map(words)
    .join("")
    .split(/\n|(?<=[.!?])\s|(?<=[。！？])/);
  const piece = new RegExp(`.{1,${MAX_PIECE}}(?:\\s|$)|.{1,${MAX_PIECE}}`, "gu");
  return sentences.flatMap((sentence) => sentence.trim().match(piece) ?? []);
}

/** The languages that their script gives away. Japanese also has Chinese characters, so it comes first. */
const SCRIPTS = {
  ja: /\p{sc=Hiragana}|\p{sc=Katakana}/u,
  ko: /\p{sc=Hangul}/u,
  zh: /\p{sc=Han}/u,
  ru: /\p{sc=Cyrillic}{3}/u,
  ar: /\p{sc=Arabic}/u,
  he: /\p{sc=Hebrew}/u,
  hi: /\p{sc=Devanagari}/u,
  th: /\p{sc=Thai}/u,
};

type Voice = Pick<SpeechSynthesisVoice, "lang" | "localService" | "default">;

/** Only one on this device: the browser's other voices send the text to its maker. */
export function voiceFor<V extends Voice>(text: string, voices: V[], preferred: readonly string[]): V | undefined {
  const base = (tag: string) => tag.split(/[-_]/)[0] ?? "";
  const shown = Object.entries(SCRIPTS).find(([, script]) => script.test(text))?.[0];
  const wanted = shown
    ? [...preferred.filter((tag) => base(tag) === shown), shown]
    : [...preferred.filter((tag) => !(base(tag) in SCRIPTS)), "en"];
  const local = voices.filter((voice) => voice.localService).sort((a, b) => Number(b.default) - Number(a.default));
  const matches = wanted.flatMap((tag) => [
    ...local.filter(({ lang }) => lang.replace("_", "-") === tag),
    ...local.filter(({ lang }) => base(lang) === base(tag)),
  ]);
  return matches[0] ?? (shown ? undefined : local[0]);
}
