const texts = {
  add: "Add",
  back: "Back",
  cancel: "Cancel",
  close: "Close",
  copy: "Copy",
  copied: "Copied",
  delete: "Delete",
  download: "Download",
  edit: "Edit",
  rename: "Rename",
  save: "Save",
  saved: "Saved",
  undo: "Undo",
  on: "On",
  off: "Off",
  retry: "Try again",
  reload: "Reload",
  loading: "Loading",
  more: "Show more",
  actionsFor: "Actions for {{name}}",
  notifications: "Notifications",
  crashed: "This part of the page could not be shown. Bulkhead may have been updated.",
  unreachable: "The server cannot be reached. Check your connection.",
  badReply: "The server answered with status {{status}}.",
  milliseconds: "{{value}} ms",
  seconds: "{{value}} s",
  minutes: "{{minutes}} min {{seconds}} s",
  discardTitle: "Discard your changes?",
  discard: "Discard",
  keepEditing: "Keep editing",
  outOfDate:
    "This was changed elsewhere after you opened it, so nothing was saved. Copy what you typed, then reload the page.",
  blank: "Type something other than spaces.",
  waitingForCommand: "Waiting for the command that runs in this chat to finish.",
  waitingForOwnFiles: "Waiting for your other files to be opened.",
  waitingInLine: "Waiting for a sandbox to open the file: number {{position}} in line.",
  dismiss: "Dismiss",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    ui: typeof texts;
  }
}
