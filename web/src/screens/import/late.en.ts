const texts = {
  heading: "Bring your chats",
  text: "Upload an export. Nothing is added twice, so it is safe to repeat.",
  choose: "Choose a file",
  fromChatGpt:
    "Export your data in its Settings, under Data controls, and upload the zip as it comes. It has no names of projects, so each is named after one of its chats.",
  fromClaude:
    "Export your data in its Settings, under Privacy, and upload the zip as it comes, or each of them. It has the text of your files, but no pictures.",
  archiveTooLarge:
    "An archive can have {{max}}. Zip it again in parts, each with the conversations and some of the files.",
  projects: "New projects: {{projects}}. Documents added to projects: {{documents}}.",
  fromOpenWebui:
    "Export your chats in its Settings, under Data Controls. Uploaded documents are not in that file; the operator can bring them by importing the data folder.",
  fromBulkhead: "Export a chat as JSON from its menu. Its workspace is not in that file.",
  tooLarge: "An export can have {{max}}. Ask the operator to import Open WebUI's data folder instead.",
  sending: "Uploading…",
  progress: "Importing chats: {{done}} of {{total}}",
  added: "Added {{chats}} and {{messages}}.",
  chats_one: "{{count}} chat",
  chats_other: "{{count}} chats",
  messages_one: "{{count}} message",
  messages_other: "{{count}} messages",
  known_one: "{{count}} chat was here already.",
  known_other: "{{count}} chats were here already.",
  moreNotes: "Further notes: {{value}}",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    import: typeof texts;
  }
}
