const texts = {
  message: "Message",
  placeholder: "Write a message",
  placeholderQueue: "Write the next message",
  send: "Send",
  queue: "Send after this reply",
  stop: "Stop",
  attach: "Attach files",
  attachments: "Attachments",
  dropHere: "Drop to attach",
  remove: "Remove {{path}}",
  tooMany: "A message can have {{max}} attachments. Attach a zip, or upload them in the workspace.",
  notUploaded: "The message was not sent, because {{path}} could not be uploaded.",
  model: "Model: {{name}}",
  findModel: "Find a model",
  noModel: "No model matches.",
  context: "{{value}} context",
  tools: "tools",
  vision: "images",
  effort: "Reasoning effort: {{name}}",
  effort_auto: "Default",
  effort_low: "Low",
  effort_medium: "Medium",
  effort_high: "High",
  instructionsTitle: "Instructions for this chat",
  instructionsText: "The model follows these here, together with your personal instructions.",
  instructions: "Instructions",
  reach: "What this chat can reach",
  noTools: "This model cannot use tools.",
  siteOff: "An admin has not turned this on for you.",
  files: "File tools",
  filesText: "Read and change this chat's files.",
  commands: "Commands",
  commandsText: "Run in a sandbox, with no network.",
  subagents: "Subagents",
  subagentsText: "Hand tasks to helpers with the same limits.",
  grants: "Runs without asking",
  noGrants: "You have allowed nothing for the whole chat.",
  askAgain: "Ask again",
  contextUsed: "Context: {{percent}}% used",
  contextText: "{{used}} of {{limit}} tokens. Before it fills up, earlier messages are summarised.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    composer: typeof texts;
  }
}
