import type { RootContent } from "hast";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import nginx from "highlight.js/lib/languages/nginx";
import powershell from "highlight.js/lib/languages/powershell";
import { common, createLowlight } from "lowlight";
import type { Job, Line } from "./highlight";

const lowlight = createLowlight({ ...common, dockerfile, nginx, powershell });

function highlight(code: string, language: string): Line[] {
  if (!lowlight.registered(language)) return [];
  let line: Line = { text: "", runs: [] };
  const lines = [line];
  const walk = (node: RootContent, style: string) => {
    if (node.type === "element") {
      for (const child of node.children) walk(child, (node.properties.className as string[])[0] ?? "");
    } else if (node.type === "text") {
      node.value.split("\n").forEach((text, index) => {
        if (index > 0) {
          line = { text: "", runs: [] };
          lines.push(line);
        }
        line.text += text;
        if (text) line.runs.push([style, text]);
      });
    }
  };
  for (const node of lowlight.highlight(language, code).children) walk(node, "");
  return lines;
}

self.onmessage = ({ data: { id, code, language, from } }: MessageEvent<Job>) => {
  postMessage({ id, lines: highlight(code, language).slice(from) });
};
