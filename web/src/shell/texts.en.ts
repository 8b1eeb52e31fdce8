const texts = {
  sidebar: "Sidebar",
  showSidebar: "Show sidebar",
  hideSidebar: "Hide sidebar",
  newChat: "New chat",
  search: "Search",
  searchHint: "Search chats and pages",
  noResults: "Nothing matches. Try fewer words.",
  noChats: "Your chats will appear here.",
  pinned: "Pinned",
  today: "Today",
  yesterday: "Yesterday",
  lastDays: "Previous {{days}} days",
  running: "Running",
  needsYou: "Needs you",
  notifyApproval: "An approval is waiting for you.",
  notifyDone: "The reply is ready.",
  account: "Account: {{name}}",
  personal: "Personal",
  admin: "Administration",
  backToChats: "Back to chats",
  logOut: "Log out",
  shortcuts: "Keyboard shortcuts",
  newLine: "New line",
  saveFile: "Save the open file",
  notFound: "There is no such page",
  yourData: "Your data",
  tools: "Tools",
  people: "People",
  oversight: "Oversight",
  shared: "Shared chats",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    shell: typeof texts;
  }
}
