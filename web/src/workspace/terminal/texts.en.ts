const texts = {
  title: "Terminal",
  input: "Terminal input",
  note: "This is the chat's computer. What you type is audited, and changes to files can be undone from History. While the model's command runs, they join its step.",
  exited: "The shell has ended.",
  replaced: "This terminal is now open in another tab.",
  lost: "The connection was lost. The shell may still be running.",
  unreachable: "The terminal could not connect. If Bulkhead is behind a proxy, that must pass WebSockets.",
  startAgain: "Start a new one",
  reconnect: "Connect again",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    terminal: typeof texts;
  }
}
