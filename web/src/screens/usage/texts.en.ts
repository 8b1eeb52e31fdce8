const texts = {
  own: "Your usage",
  site: "Usage",
  limits: "Limits",
  tokens: "Tokens",
  dollars: "Cost",
  calls: "Model calls",
  measure: "Measure",
  earlier: "Previous month",
  later: "Next month",
  none: "No model was used in this month",
  basis: "Days and months are in UTC. Cost counts only models whose prices are set.",
  byDay: "By day",
  byModel: "By model",
  byUser: "By user",
  deletedUser: "A deleted user",
  yourLimits: "Your limits",
  yourLimitsText: "Budgets start again on the first of each month.",
  usedOf: "{{used}} of {{cap}}",
  sharedWithGroup: "{{name}}, shared with {{group}}",
  sharedWithSite: "{{name}}, shared with everyone",
  budgets: "Budgets and replies at once",
  budgetsText:
    "A user's own limit outranks their groups', and a group's outranks everyone's. A shared limit always holds.",
  unpriced_one:
    "Budgets in dollars do not hold for {{names}}, which has no prices. An admin can enter them under Models.",
  unpriced_other:
    "Budgets in dollars do not hold for {{count}} models that have no prices: {{names}}. An admin can enter them under Models.",
  noLimits: "Nobody has a limit",
  addLimit: "Add limit",
  editLimit: "Edit limit",
  emptyMeansNone: "An empty field sets no limit. 0 allows nothing.",
  noCap: "Fill in at least one field. To lift a limit, delete it.",
  removeTitle: "Delete the limit for {{name}}?",
  removeText: "Any other limit that covers them still holds.",
  subject: "For",
  group: "{{name}} (group)",
  each: "Each person",
  together: "Shared by all",
  cap_dollars: "Dollars a month",
  cap_tokens: "Tokens a month",
  cap_turns: "Replies at once",
  dollarsMonthly: "{{value}} a month",
  tokensMonthly: "{{value}} tokens a month",
  turnsAtOnce_one: "{{count}} reply at once",
  turnsAtOnce_other: "{{count}} replies at once",
  spending: "Spending",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    usage: typeof texts;
  }
}
