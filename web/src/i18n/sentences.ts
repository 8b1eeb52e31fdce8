/** Replaces each known sentence of `message`, and leaves the rest, such as a provider's own words, as it is. */
export function translateSentences(message: string, sentences: Record<string, string>): string {
  return Object.entries(sentences).reduce((text, [english, translation]) => {
    const pattern = english.replace(/[.*+?^$()|[\]\\]/g, "\\$&").replaceAll("{}", "(.{1,300}?)");
    return text.replace(new RegExp(pattern), (_, ...values) => translation.replace(/{}/g, () => values.shift()));
  }, message);
}
