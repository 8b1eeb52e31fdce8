const texts = {
  cargoIndex: "Cargo index",
  goProxy: "Go module proxy",
  rules: "What is served",
  rulesText: "For chats, the Python environment and MCP servers alike.",
  denied: "Denied packages",
  deniedHint: "One name to a line. It can start with pip:, npm:, cargo: or go:, and end with *.",
  minAge: "Minimum age of a version",
  days: "days",
  minAgeHint: "0 serves all. Otherwise a version without a date is not served either.",
  cacheLimit: "Cache limit",
  cacheHint: "The cache holds {{size}} now.",
  emptyCache: "Empty it",
  taken: "Packages taken",
  takenText: "Which chat took which package, and the names that it did not get.",
  search: "Search by name",
  nothingTaken: "No packages",
  inChat: "chat {{id}}",
  served: "Taken",
  unknown: "Not in the index",
  refused: "Refused",
  failed: "Failed",
  tied: "Secrets tied to a host",
  tiedHint:
    "One to a line: a variable, a host:port and, unless it is Authorization, a header. The server gets a placeholder, which becomes the secret only there.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    gateway: typeof texts;
  }
}
