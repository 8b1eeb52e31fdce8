import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const WEB = join(__dirname, "../../../web");
const TEMPLATE = join(__dirname, "../../node_modules/create-vite/template-react");

/** A package and all that it needs, as far as the web app has them installed. */
function collect(name: string, found: Set<string>) {
  const folder = `node_modules/${name}`;
  const manifest = join(WEB, folder, "package.json");
  if (found.has(folder) || !existsSync(manifest)) return;
  found.add(folder);
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(manifest, "utf8"));
  for (const other of Object.keys({ ...dependencies, ...optionalDependencies })) collect(other, found);
}

/** Vite's own React starter, unchanged and with its packages, as a tar archive. */
export function viteStarter() {
  const packages = new Set<string>();
  for (const name of ["vite", "@vitejs/plugin-react", "react", "react-dom"]) collect(name, packages);
  return execFileSync("tar", ["-c", "-C", TEMPLATE, ".", "-C", WEB, ...packages], { maxBuffer: 250 << 20 });
}
