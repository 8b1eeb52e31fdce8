const texts = {
  copyCode: "Copy code",
  copySource: "Copy source",
  task: "Task",
  image: "image",
  remoteImage: "Remote image not loaded:",
  diagram: "Diagram",
  badDiagram: "This diagram could not be drawn: {{cause}}",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    markdown: typeof texts;
  }
}
