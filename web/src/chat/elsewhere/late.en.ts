const texts = {
  title: "Attach from a chat or project",
  text: "This chat gets a copy.",
  source: "Where from",
  chats: "Chats",
  projects: "Projects",
  find: "Find a chat",
  nothing: "Nothing here.",
  noFiles: "It has no files.",
  attach: "Attach",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    elsewhere: typeof texts;
  }
}
