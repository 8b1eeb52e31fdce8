const texts = {
  title: "Setup",
  text: "How new chats here begin. It gives nobody a model, tool or server that they lack.",
  edit: "Edit setup",
  model: "Model",
  effort: "Reasoning effort",
  tools: "Tools",
  toolsOff: "Switched off",
  skills: "Skills",
  servers: "MCP servers",
  own: "Each person's own choice",
  all: "All that each person has",
  only: "Only these",
  none: "None",
  closed: "{{name}} (not open to you)",
  moreClosed: "{{count}} not open to you",
  starters: "Starter prompts",
  startersText: "Offered in a new chat here, and on / in the composer.",
  noStarters: "No starter prompts yet.",
  everyone: "Everyone on this site",
  everyoneText: "As viewers, also those who join later.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    setup: typeof texts;
  }
}
