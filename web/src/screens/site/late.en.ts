const texts = {
  look: "How the site appears",
  lookText: "On the login page, in the sidebar, and on a home screen where someone installs the app.",
  name: "Name",
  logo: "Logo",
  logoText: "Any picture. A square one fits best.",
  choose: "Choose",
  removeLogo: "Remove the logo",
  notAPicture: "This browser cannot open that file as a picture. Choose a PNG, JPEG or SVG.",
  announcementText: "Shown above every page to people who are logged in, until they dismiss it.",
  message: "Text",
  messageHint: "Markdown. Leave it empty for none.",
  byUser: "By user",
  total: "{{size}} in all. Only files count against a quota.",
  sizes: "{{chats}}: {{messages}} · Projects: {{projects}} · Files: {{files}} of {{quota}}",
  chats_one: "{{count}} chat",
  chats_other: "{{count}} chats",
  retention: "Retention",
  retentionText:
    "Deletes chats, with their files, that have had no message and no change to a file for this long. Projects stay.",
  days: "Delete idle chats after",
  dayUnit: "days",
  never: "Never",
  keepPinned: "Keep pinned chats",
  confirmTitle_one: "Delete chats after {{count}} idle day?",
  confirmTitle_other: "Delete chats after {{count}} idle days?",
  confirmText: "Within a minute, this deletes {{chats}} for good. Others follow as they reach that age.",
  confirmNone: "No chat is that old yet. Each is deleted for good when it reaches that age.",
  confirm: "Set the period",
  notice_one: "This site deletes a chat after {{count}} day without activity.",
  notice_other: "This site deletes a chat after {{count}} days without activity.",
  noticePinned: "Pinned chats are kept.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    site: typeof texts;
  }
}
