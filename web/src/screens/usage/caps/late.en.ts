const texts = {
  title: "Caps on models",
  text: "How much one model may be used in a day or a month. Past that, people can go on with another.",
  add: "Add cap",
  edit: "Edit cap",
  none: "No model has a cap",
  removeTitle: "Delete the cap on {{name}}?",
  model: "Model",
  period: "Period",
  day: "Daily",
  month: "Monthly",
  calls: "{{value}} calls",
  tokens: "{{value}} tokens",
  yours: "Each starts again with the day or the month, in UTC.",
  used_day: "{{name}}, today",
  used_month: "{{name}}, this month",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    caps: typeof texts;
  }
}
