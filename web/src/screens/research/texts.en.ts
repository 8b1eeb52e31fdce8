const texts = {
  title: "Web",
  sources: "Sources",
  alsoFound_one: "{{count}} more page found",
  alsoFound_other: "{{count}} more pages found",
  askFetch: "Open this address?",
  allowHost: "Allow {{host}} in this chat",
  permissionText:
    "Addresses that a person typed, search results and a few links a reply open by themselves. One that the model wrote needs approval.",
  enable: "Let models use the web",
  enableText: "They can read pages and PDFs, and search if an engine is set up.",
  audience: "Who has web tools",
  search: "Search",
  searchText: "The engine sees every query, and a query can hold words from the chat.",
  engine: "Search engine",
  noEngine: "None",
  address: "Address",
  searxngHint: "Its settings.yml must list json under search.formats.",
  addressHint: "Leave it empty for the usual one.",
  key: "API key",
  keyHint: "It is stored encrypted and never shown again.",
  keyOptional: "Only if a proxy in front of it wants a bearer token.",
  keyStored: "A key is stored. Leave this empty to keep it.",
  test: "Test",
  tested_one: "The engine answered with {{count}} result.",
  tested_other: "The engine answered with {{count}} results.",
  privateHosts: "Private hosts",
  privateHostsText:
    "Addresses on this machine and your own network are refused, apart from these. Everyone with web tools can read what they serve.",
  allowedHostsHint: "One host:port to a line.",
  keyMoved: "The stored key is not sent to a new address. Enter it again, or go on without one.",
  keyNeededAgain: "The stored key is not sent to a new address. Enter it again.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    research: typeof texts;
  }
}
