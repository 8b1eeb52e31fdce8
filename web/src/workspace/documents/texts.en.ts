const texts = {
  text: "Text",
  pages: "Pages",
  sheet: "Sheet",
  empty: "Nothing to show here.",
  cutText: "This is only the start. Download the file for the rest.",
  cutSheet: "Showing the first 500 rows and 100 columns.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    documents: typeof texts;
  }
}
