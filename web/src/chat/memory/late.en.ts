const texts = {
  text: "Your models are given these notes in each new chat. They can add and delete notes, and ask first once a chat has read a file, a page or a paste.",
  use: "Use memory",
  useText: "Also lets models search your earlier chats. Temporary chats have neither.",
  notes: "Notes",
  note: "Note",
  add: "Add a note",
  edit: "Edit note",
  example: "I work in the harbour office, and prefer metric units.",
  none: "No notes yet. Add one, or tell a model to remember something.",
  byModel: "By a model",
  byYou: "By you",
  deleted: "Note deleted",
  saved: "Remembered",
  unsaved: "No longer in memory",
  removed: "Forgotten",
  restored: "Back in memory",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    memory: typeof texts;
  }
}
