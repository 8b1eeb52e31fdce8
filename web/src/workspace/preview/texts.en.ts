const texts = {
  port: "Port {{port}}",
  openPort: "Preview port {{port}}",
  notListening: "Nothing listens on port {{port}}",
  notListeningText: "The preview returns when its server does. Start it in the terminal, or ask the model to.",
  address: "Address in the preview",
  reload: "Reload",
  showsSaved: "The preview shows the file as it was last saved.",
  opaque:
    "This preview has no site of its own: absolute paths and cookies do not work, and storage lasts until it reloads. The operator can set preview_domain.",
  unreachable: "The preview did not load. A proxy or a browser extension may be blocking it.",
  askTitle: "Show this chat's pages?",
  askText:
    "A page cannot use your account or load other sites, but this browser cannot stop it from signalling what is in the workspace to one. Chrome 152 and later can.",
  showAnyway: "Show them",
  errors: "Errors in the page",
  errorsIn: "Errors in {{page}}",
  errorCount_one: "{{count}} error",
  errorCount_other: "{{count}} errors",
  send: "Send to the model",
  sent: "Sent to the model",
  dismiss: "Dismiss errors",
  fixThese: "The preview shows errors. Please fix them.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    preview: typeof texts;
  }
}
