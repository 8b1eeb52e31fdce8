const texts = {
  title_own: "Tokens for commands",
  text_own:
    "Commands can clone, push and call an API with these, once you approve. The token is added outside the sandbox, so no command or model sees it.",
  title_site: "Tokens for everyone",
  text_site:
    "Used at a host above by the commands of anyone who has no token of their own there. No command or model sees them.",
  title_index: "Index tokens",
  text_index: "For an index that needs one. Only Bulkhead's own requests carry it.",
  add: "Add a token",
  none: "No tokens",
  remove: "Remove",
  removeTitle: "Remove the token for {{host}}?",
  removeText: "Whatever is using it is cut off at once.",
  kind: "Kind",
  recipe_github: "GitHub",
  recipe_gitlab: "GitLab",
  recipe_bearer: "Bearer token",
  recipe_header: "Another header",
  host: "Host",
  path: "Only under this path",
  pathHint: "Optional, as in /team or /team/project.",
  header: "Header",
  token: "Token",
  value: "The header's whole value",
  tokenHint: "Give it no more rights than commands need. It cannot be shown again.",
  ofSite: "From an admin",
  notGranted: "Not used at {{hosts}} until an admin allows that for commands.",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    credentials: typeof texts;
  }
}
