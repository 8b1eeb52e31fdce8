const texts = {
  heading: "Prompts that run by themselves",
  text: "Each run is a new chat, on your budget. Whatever needs your approval waits for it.",
  add: "New task",
  edit: "Edit task",
  none: "Nothing is scheduled",
  title: "Title",
  prompt: "Prompt",
  model: "Model",
  project: "Project",
  noProject: "None",
  gone: "No longer available",
  repeat: "Repeat",
  weekdays: "On days of the week",
  day_of_month: "Once a month",
  date: "Only once",
  days: "Days",
  dayOfMonth: "Day of the month",
  dayHint: "A shorter month takes its last day.",
  onDate: "Date",
  noDays: "Choose at least one day.",
  time: "Time",
  zone: "Time zone",
  everyDay: "Every day",
  monthly: "Day {{day}} of each month",
  at: "{{days}} at {{time}}",
  next: "Next: {{time}}",
  nextHere: "Next: {{time}}, your time",
  paused: "Paused",
  over: "Over",
  lastRun: "Open the last run",
  notRun: "Not run on {{time}}. {{cause}}",
  runNow: "Run now",
  pause: "Pause",
  resume: "Resume",
  deleteTitle: "Delete “{{title}}”?",
  deleteText: "The chats of its runs stay.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    schedules: typeof texts;
  }
}
