import { type Language, usePreferences } from "@/lib/preferences";

export { fromServer } from "./server";

/** Each feature's `texts.en.ts` adds itself here, under the name of its folder. */
// biome-ignore lint/suspicious/noEmptyInterface: filled by declaration merging
export interface Catalogues {}

type Plain<K> = K extends `${infer Stem}_${"one" | "other"}` ? Stem : K;
export type TextKey = { [F in keyof Catalogues]: `${F}.${Plain<keyof Catalogues[F] & string>}` }[keyof Catalogues];

/** A Chinese catalogue has every English key but the singulars. */
export type Translation<F extends keyof Catalogues> = Record<Exclude<keyof Catalogues[F], `${string}_one`>, string>;

export const languages: Record<Language, string> = { en: "English", zh: "简体中文" };

export const language: Language =
  usePreferences.getState().language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

/** For dates and numbers: the browser's own region, where it speaks the chosen language. */
export const locale = navigator.language.startsWith(language) ? navigator.language.replace(/@.*/, "") : language;

const texts = new Map<string, string>();
const plurals = new Intl.PluralRules(language);

/** Takes the catalogues of the language in use, each under the path of its file. */
export function setTexts(bundle: { default: Record<string, unknown> }) {
  for (const [path, catalogue] of Object.entries(bundle.default)) {
    const feature = path.split("/").at(-2);
    for (const [key, text] of Object.entries(catalogue as object)) texts.set(`${feature}.${key}`, text);
  }
  document.documentElement.lang = language === "zh" ? "zh-Hans" : language;
}

/** For a folder whose texts come with its screens, and not with the first script. */
export function addTexts(feature: keyof Catalogues, catalogues: Record<Language, Record<string, string>>) {
  for (const [key, text] of Object.entries(catalogues[language])) texts.set(`${feature}.${key}`, text);
}

/** Fills each `{{name}}` from `values`. A `count` chooses between `key_one` and `key_other`. */
export function t(key: TextKey, values: Record<string, string | number> = {}): string {
  const text = texts.get(key) ?? texts.get(`${key}_${plurals.select(Number(values.count))}`) ?? key;
  return text.replace(/{{(\w+)}}/g, (_, name) => String(values[name]));
}

/** For a name that the server gives, of which there may be more than have a text. */
export const textOr = (key: string, otherwise: string) => texts.get(key) ?? otherwise;
