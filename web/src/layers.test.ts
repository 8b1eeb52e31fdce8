import { posix } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

/** From the top down. A file imports from its own layer and from those after it. */
const LAYERS = ["shell", "screens", "chat", "workspace", "markdown", "api", "ui", "i18n", "lib"];

type Import = [from: string, to: string];

/** Static, dynamic and type imports alike, as paths from `src`. Packages are left out. */
function importsOf(file: string, source: string): Import[] {
  return ts.preProcessFile(source).importedFiles.flatMap(({ fileName }): Import[] => {
    if (fileName.startsWith("@/")) return [[file, fileName.slice(2)]];
    return fileName.startsWith(".") ? [[file, posix.join(posix.dirname(file), fileName)]] : [];
  });
}

/** Each chain of siblings that leads back to its start, such as `screens/a → screens/b → screens/a`. */
function cycles(imports: Import[], folders: Set<string>): string[] {
  const edges = new Map<string, Set<string>>();
  for (const paths of imports) {
    const [from, to] = paths.map((path) => path.split("/")) as [string[], string[]];
    const depth = from.findIndex((name, index) => name !== to[index]) + 1;
    const [a, b] = [from, to].map((names) => names.slice(0, depth).join("/")) as [string, string];
    if (folders.has(a) && folders.has(b)) edges.set(a, (edges.get(a) ?? new Set<string>()).add(b));
  }
  const walk = (trail: string[], next: string): string[] => {
    if (trail.includes(next)) return next === trail[0] ? [[...trail, next].join(" → ")] : [];
    return [...(edges.get(next) ?? [])].flatMap((after) => walk([...trail, next], after));
  };
  return [...edges.keys()].flatMap((start) => walk([], start));
}

const sources = Object.entries(
  import.meta.glob<string>("./*/**/*.{ts,tsx}", { eager: true, query: "?raw", import: "default" }),
).map(([path, source]) => [posix.normalize(path), source] as const);
const imports = sources.flatMap(([file, source]) => importsOf(file, source));
const folders = new Set(sources.map(([file]) => posix.dirname(file)).concat(LAYERS));
const layerOf = (path: string) => LAYERS.indexOf(path.split("/")[0] as string);

test("every folder is in a layer, and imports point down", () => {
  expect(imports.length).toBeGreaterThan(sources.length);
  expect([...folders].filter((folder) => layerOf(folder) < 0)).toEqual([]);
  expect(imports.filter(([from, to]) => layerOf(to) < layerOf(from))).toEqual([]);
});

test("no folders side by side import each other", () => {
  expect(cycles(imports, folders)).toEqual([]);
});

test("a cycle is found through a type, a dynamic import and an export", () => {
  const ring = [
    ...importsOf("x/a/one.ts", 'import type { B } from "../b/two";'),
    ...importsOf("x/b/two.ts", 'const C = lazy(() => import("@/x/c/three"));'),
    ...importsOf("x/c/three.ts", 'export { a } from "@/x/a/one";'),
  ];
  expect(cycles(ring, new Set(["x/a", "x/b", "x/c"]))).toContain("x/a → x/b → x/c → x/a");
});
