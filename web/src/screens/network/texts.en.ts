const texts = {
  title: "Network",
  forCommands: "Hosts for commands",
  forCommandsText:
    "A command can ask to reach these, and a person approves it each time. With none listed, commands have no network.",
  hosts: "Allowed hosts",
  hostsHint: "One host:port to a line. Removing one ends its connections.",
  connections: "Connections",
  connectionsText: "What commands, installs and MCP servers reached, and what they were refused.",
  noConnections: "No sandbox has used the network",
  refresh: "Refresh",
  by_command: "Command",
  by_install: "Install",
  by_server: "MCP server",
  connected: "Connected",
  refused: "Refused",
  failed: "Failed",
  erasedHost: "Host erased with its chat",
  traffic: "{{sent}} sent, {{received}} received",
  packages: "Packages",
  python: "Python environment",
  pythonText: "Every chat's commands can use these. A change takes effect only once all of it has installed.",
  requirements: "Requirements",
  requirementsHint: "One package to a line, with a version if you like.",
  addPreset: "Add the data and documents set",
  install: "Install",
  installing: "Installing",
  remove: "Remove the environment",
  log: "Installer output",
  installed_one: "{{count}} package installed · {{size}} · {{when}}",
  installed_other: "{{count}} packages installed · {{size}} · {{when}}",
  inChats: "In chats",
  allowInstalls: "Let models ask to install packages",
  allowInstallsText:
    "Wherever commands are on. A person is asked once in each chat, and what is installed stays in that chat.",
  indexes: "Where packages come from",
  indexesText: "Sandboxes use the public addresses, and Bulkhead fetches from these.",
  pythonIndex: "Python index",
  npmRegistry: "npm registry",
  asConfigured: "As {{tool}} is configured on the server",
  fileHosts: "File hosts",
  fileHostsHint: "Only if your index serves its files from elsewhere. One host:port to a line.",
  wouldReach: "It can reach",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    network: typeof texts;
  }
}
