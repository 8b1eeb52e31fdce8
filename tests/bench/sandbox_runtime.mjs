// Prints the median milliseconds that sandbox-runtime, already started, takes to run `true`.
import { execSync } from "node:child_process";

const [folder, rounds] = process.argv.slice(1);
const { SandboxManager } = await import(`${folder}/node_modules/@anthropic-ai/sandbox-runtime/dist/index.js`);
await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
});
const times = [];
while (times.length < Number(rounds)) {
  const started = performance.now();
  execSync(await SandboxManager.wrapWithSandbox("true"));
  times.push(performance.now() - started);
}
await SandboxManager.reset();
console.log(times.sort((a, b) => a - b)[times.length >> 1]);
