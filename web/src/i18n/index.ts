import i18next from "i18next";
import { usePreferences } from "@/lib/preferences";

/** Each feature's `texts.en.ts` adds itself here, under the name of its folder. */
// biome-ignore lint/suspicious/noEmptyInterface: filled by declaration merging
export interface Catalogues {}

type Plain<K> = K extends `${infer Stem}_${"one" | "other"}` ? Stem : K;
export type TextKey = { [F in keyof Catalogues]: `${F}.${Plain<keyof Catalogues[F] & string>}` }[keyof Catalogues];

/** A Chinese catalogue has every English key but the singulars. */
export type Translation<F extends keyof Catalogues> = Record<Exclude<keyof Catalogues[F], `${string}_one`>, string>;

export const languages = { en: "English", zh: "简体中文" };
export type Language = keyof typeof languages;

const bundles = { en: () => import("./en"), zh: () => import("./zh") };

export const language: Language =
  usePreferences.getState().language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

/** For dates and numbers: the browser's own region, where it speaks the chosen language. */
export const locale = navigator.language.startsWith(language) ? navigator.language.replace(/@.*/, "") : language;

export async function loadTexts() {
  const files = Object.entries((await bundles[language]()).default);
  const translation = Object.fromEntries(files.map(([path, texts]) => [path.split("/").at(-2), texts]));
  document.documentElement.lang = language === "zh" ? "zh-Hans" : language;
  await i18next.init({
    lng: language,
    resources: { [language]: { translation } },
    interpolation: { escapeValue: false },
  });
}

export function t(key: TextKey, values?: Record<string, string | number>): string {
  return i18next.t(key, { count: values?.count as number | undefined, replace: values });
}
