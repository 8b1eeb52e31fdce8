const texts = {
  ask_packages: "This chat wants packages. Allow them?",
  ask_git_fetch: "Read this repository with your token?",
  ask_git_push: "Push to this repository?",
  first: "The first one",
  fromIndexes: "From",
  repository: "Repository",
  branches: "Branches",
  created: "{{name}}: new, at {{to}}",
  moved: "{{name}}: {{from}} → {{to}}",
  deleted: "Branches to delete",
  noNetworkBut: "No network except {{open}}",
  packages: "packages",
  fetching: "fetching {{scope}}",
  withTokens: "With a stored token, so it can do there all that the token can",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    terms: typeof texts;
  }
}
