const texts = {
  keep: "Keep this one",
  text: "Keep one, with its files and its model. A new message goes on from the second.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    comparing: typeof texts;
  }
}
