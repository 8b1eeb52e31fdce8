const texts = {
  title: "Settings",
  chats: "Your chats",
  instructions: "Personal instructions",
  instructionsText: "Given to the model in every chat.",
  instructionsExample: "Keep answers short. Use metric units.",
  defaultModel: "Default model",
  lastUsed: "Last used",
  askAlways: "Ask me every time",
  askAlwaysText: "Commands wait for you, whatever a chat or the site allows.",
  browser: "This browser",
  theme: "Theme",
  system: "System",
  light: "Light",
  dark: "Dark",
  language: "Language",
  notifyText: "When a reply is ready or needs you, and you are elsewhere.",
  notifyUnavailable: "They need a desktop browser, and HTTPS or localhost.",
  notifyBlocked: "The browser blocks notifications from this site. Allow them in its site settings.",
  changePassword: "Change password",
  passwordText: "This logs you out everywhere else, and revokes your API tokens.",
  currentPassword: "Current password",
  newPassword: "New password",
  passwordChanged: "Password changed",
  archive: "Archive",
  archivedChats: "Archived chats",
  archiveEmpty: "Nothing is archived",
  archiveText: "Archived chats leave the sidebar. Search still finds them.",
  general: "General",
  prompts: "Prompts",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    settings: typeof texts;
  }
}
