const texts = {
  title: "Saved prompts",
  text: "Type / at the start of a message to choose one.",
  none: "No saved prompts yet.",
  ofProject: "From the project",
  manage: "Save a prompt to use here",
  add: "Add a prompt",
  edit: "Edit prompt",
  name: "Name",
  prompt: "Prompt",
  blanks: "Write {{example}} for a blank to fill in each time.",
  example: "topic",
  insert: "Insert",
  editNamed: "Edit {{name}}",
  deleteNamed: "Delete {{name}}",
  deleteTitle: "Delete this prompt?",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    prompts: typeof texts;
  }
}
