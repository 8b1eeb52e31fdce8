const texts = {
  title: "Share this chat",
  text: "People that you name can read the branch on show, as it is when you share it.",
  with: "People and groups",
  withHint: "Names, with commas between",
  messages_one: "{{count}} message",
  messages_other: "{{count}} messages",
  images_one: "{{count}} image",
  images_other: "{{count}} images",
  files_one: "{{count}} linked file",
  files_other: "{{count}} linked files",
  noFiles: "no files",
  earlier: "An earlier version",
  later: "Newer than its reply",
  linked: "Files that the replies link to",
  leftOut: "Steps, reasoning, instructions and other files stay with you. Readers see the names of your attachments.",
  another: "Share separately with others",
  asReaders: "See it as readers do",
  copyLink: "Copy link",
  asOf: "As of {{time}}",
  hasMoved: "The chat has changed since",
  isCurrent: "No messages were added since",
  update: "Update the share",
  withdraw: "Withdraw",
  withdrawTitle: "Withdraw this share?",
  withdrawText: "Nobody else can open “{{title}}” by its link any more. Those who continued it keep their copies.",
  withYou: "Shared with you",
  byYou: "Shared by you",
  noneWithYou: "Nobody has shared a chat with you.",
  noneByYou: "To share a chat, choose Share in its menu.",
  gone: "This shared chat is not here",
  goneText: "It was withdrawn or deleted, or is not shared with you.",
  theirs: "{{owner}} shared this chat, as it was on {{time}}.",
  yours: "This is what readers see, as of {{time}}.",
  continue: "Continue as my own",
  openOwn: "Open your chat",
  notIncluded: "This file is not part of the share.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    sharing: typeof texts;
  }
}
