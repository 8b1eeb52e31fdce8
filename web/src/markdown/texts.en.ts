const texts = {
  copyCode: "Copy code",
  copySource: "Copy source",
  copyTable: "Copy table",
  details: "Details",
  zoomIn: "Zoom in",
  zoomOut: "Zoom out",
  image: "image",
  remoteImage: "Remote image not loaded:",
  diagram: "Diagram",
  badDiagram: "This diagram could not be drawn: {{cause}}",
  done: "Done",
  toDo: "To do",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    markdown: typeof texts;
  }
}
