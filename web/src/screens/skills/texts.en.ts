const texts = {
  title: "Skills",
  library: "Library",
  libraryText:
    "Instructions and scripts that a model loads when a task calls for them. A new skill is yours alone until you share it.",
  import: "Import",
  new: "New skill",
  template:
    "---\nname: my-skill\ndescription: What it does, and when a model should use it.\n---\n\n# My skill\n\n1. The first step.\n",
  shipped: "Built in",
  shippedText:
    "Once you edit a built-in skill, upgrades leave it alone. Deleting your version brings the original back.",
  skipped: "These links or unusable names were left out: {{names}}",
  replaceTitle: "Replace existing skills?",
  replaceText:
    "{{file}} has skills with these names. Each one that you replace stays open to the people shown, who then run its new scripts.",
  importRest: "Keep them",
  alsoAdded: "Also added, for you alone: {{names}}",
  needs: "Its scripts need Python packages that this site lacks: {{names}}",
  install: "Install",
  installTitle: "Add packages to the site's Python?",
  packages: "Packages",
  guessed: "Guessed from what the scripts import, so check that these are the packages you mean: {{names}}",
  replaceFile: "Replace {{path}}",
  replaceFiles: "Replace {{names}}?",
  replace: "Replace",
  all: "All skills",
  export: "Export",
  enabled: "Offer this skill",
  enabledText: "Where commands are on, its scripts run in the sandbox without asking.",
  audience: "Who can use it",
  files: "Files",
  filesText: "SKILL.md holds the name, the description and the instructions. Scripts end in .py, .sh or .js.",
  upload: "Upload",
  newFile: "New file",
  path: "Path",
  deleteFile: "Delete {{path}}",
  deleteTitle: "Delete {{name}}?",
  deleteText: "This cannot be undone. Export the skill first to keep a copy.",
  discardTitle: "Discard your changes?",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    skills: typeof texts;
  }
}
