const texts = {
  title: "Computer",
  running_one: "{{count}} running · {{memory}}",
  running_other: "{{count}} running · {{memory}}",
  about: "This chat's commands run here. Ending it stops what runs and empties /tmp. The workspace stays.",
  ended: "This chat's computer has ended. The next command starts a new one.",
  memory: "Memory",
  memoryUsed: "{{used}} of {{max}} memory",
  nothing: "Nothing runs in the background.",
  python: "Python, with its variables",
  terminal: "Terminal",
  since: "{{memory}} · since {{time}}",
  exited: "Ended with status {{status}}",
  memory_limit: "Ended: out of memory",
  process_limit: "Ended: too many processes",
  quota: "Ended: no room for its files",
  output: "Output",
  noOutput: "No output yet.",
  reset: "Reset packages",
  resetTitle: "Reset this chat's packages?",
  resetText: "This ends the computer, and removes all that was installed outside the workspace.",
  stop: "Stop",
  end: "End the computer",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    computer: typeof texts;
  }
}
