// Many servers keep their data beside their code, which is read-only and shared by everyone. This
// sends a path inside the package, where the package has no such file, to the person's own /data.
// Node's loader finds modules without these functions, so nothing written there is run as code.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const PACKAGE = "/opt/packages/";
const KEPT = "/data/.package/";
const READING = ["access", "exists", "lstat", "opendir", "readFile", "readdir", "realpath", "stat"];
const WRITING = ["appendFile", "chmod", "mkdir", "open", "rm", "rmdir", "truncate", "unlink", "utimes", "writeFile"];
const WITH_TWO_PATHS = ["copyFile", "rename"];
const { existsSync, mkdirSync, readdirSync } = fs;

/** @type {(given: unknown) => string} */
function absolute(given) {
  const named = given instanceof URL && given.protocol === "file:" ? fileURLToPath(given) : given;
  return typeof named === "string" ? path.resolve(named) : "";
}

/** @type {(given: unknown, writes: boolean) => unknown} */
function moved(given, writes) {
  const whole = absolute(given);
  if (!whole.startsWith(PACKAGE) || existsSync(whole)) return given;
  const kept = KEPT + whole.slice(PACKAGE.length);
  if (writes && existsSync(path.dirname(whole))) mkdirSync(path.dirname(kept), { recursive: true });
  return kept;
}

for (const name of [...READING, ...WRITING, ...WITH_TWO_PATHS]) {
  const [paths, writes] = [WITH_TWO_PATHS.includes(name) ? 2 : 1, !READING.includes(name)];
  /** @type {ProxyHandler<Function>} */
  const redirect = {
    apply: (original, self, given) =>
      original.apply(self, given.map((value, at) => (at < paths ? moved(value, writes) : value))),
  };
  for (const [owner, key] of [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]) {
    if (owner[key]) owner[key] = new Proxy(owner[key], redirect);
  }
}

/**
 * A folder that the package ships also lists what was written into it.
 * @type {(shipped: any[], given: any[]) => any[]}
 */
function withKept(shipped, [folder, options]) {
  const kept = absolute(folder).replace(PACKAGE, KEPT);
  if (!absolute(folder).startsWith(PACKAGE) || !existsSync(kept)) return shipped;
  const names = new Set(shipped.map((entry) => String(entry.name ?? entry)));
  return [...shipped, ...readdirSync(kept, options).filter((entry) => !names.has(String(entry.name ?? entry)))];
}

const [listNow, listLater, listPromised] = [fs.readdirSync, fs.readdir, fs.promises.readdir];
fs.readdirSync = (...given) => withKept(listNow(...given), given);
fs.promises.readdir = async (...given) => withKept(await listPromised(...given), given);
fs.readdir = (...given) => {
  const done = given.pop();
  listLater(...given, (error, shipped) => done(error, shipped && withKept(shipped, given)));
};
syncBuiltinESMExports();
