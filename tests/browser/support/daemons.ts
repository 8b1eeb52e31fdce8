import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { promisify } from "node:util";

const binary = (name: string) => join(process.env.BULKHEAD_BIN ?? join(__dirname, "../../../target/debug"), name);

class Program {
  log = "";
  private child: ChildProcess;

  constructor(name: string, args: string[]) {
    this.child = spawn(isAbsolute(name) ? name : binary(name), args, { stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.on("data", (chunk) => {
        this.log += chunk;
        this.child.emit("printed");
      });
    }
  }

  /** Waits for the pattern in its output and gives the first group. */
  printed(pattern: RegExp) {
    return new Promise<string>((resolve, reject) => {
      const look = () => {
        const found = pattern.exec(this.log)?.[1];
        if (found) resolve(found);
      };
      this.child.on("printed", look).once("error", reject);
      this.child.once("close", () => reject(new Error(`${this.child.spawnfile} ended:\n${this.log}`)));
      look();
    });
  }

  async stop() {
    if (this.child.kill("SIGTERM")) await once(this.child, "exit");
  }
}

export const SUB_PATH = "/team/chat";

/** Both real daemons, under `bulkhead up`, in a folder and on a port of their own. */
export class Site {
  url = "";
  setupLink = "";
  /** The panel's own origin, if a proxy is in front of it. */
  upstream = "";
  private folder = mkdtempSync(join(tmpdir(), "bulkhead-"));
  private up: Program;
  private proxy?: Program;

  private constructor(panelToml = "") {
    writeFileSync(join(this.folder, "panel.toml"), panelToml);
    this.up = this.run("127.0.0.1:0");
  }

  static async start() {
    const site = new Site();
    site.setupLink = await site.up.printed(/(http:\/\/\S+\/setup#\S+)\s/);
    site.url = new URL(site.setupLink).origin;
    return site;
  }

  /** At `SUB_PATH`, and with a `preview_domain`, by the examples in deploy/proxy less their TLS. */
  static async behindNginx() {
    const reserved = createServer().listen(0, "127.0.0.1");
    await once(reserved, "listening");
    const address = `127.0.0.1:${(reserved.address() as AddressInfo).port}`;
    const site = new Site(`public_url = "http://${address}${SUB_PATH}"\npreview_domain = "previews.localhost"`);
    site.url = `http://${address}${SUB_PATH}`;
    site.setupLink = await site.up.printed(/(http:\/\/\S+\/setup#\S+)\s/);
    site.upstream = await site.up.printed(/ready at (\S+)\s/);
    const example = (name: string) => readFileSync(join(__dirname, "../../../deploy/proxy", name), "utf8");
    const server = (example("nginx.conf") + example("nginx-previews.conf"))
      .replaceAll("example-previews.net", "previews.localhost")
      .replaceAll("443 ssl http2", address)
      .replaceAll("ssl_certificate", "#")
      .replaceAll("http://127.0.0.1:3000", site.upstream)
      .replace("location / ", `location ${SUB_PATH}/ `);
    const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
    const config = `daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}
      http { access_log off; ${folders.join(" ")} ${server} }`;
    writeFileSync(join(site.folder, "nginx.conf"), config);
    await once(reserved.close(), "close");
    site.proxy = new Program("/usr/sbin/nginx", ["-e", "stderr", "-c", "nginx.conf", "-p", site.folder]);
    // It says this once its port is open.
    await site.proxy.printed(/(getrlimit)/);
    return site;
  }

  private run(address: string) {
    return new Program("bulkhead", ["up", "--data-dir", this.folder, "--listen", address]);
  }

  stopDaemons = () => this.up.stop();

  async startDaemons() {
    this.up = this.run(new URL(this.url).host);
    await this.up.printed(/(http:\/\/\S+)\s/);
  }

  ctl(...args: string[]) {
    return promisify(execFile)(binary("bulkheadctl"), ["--socket", join(this.folder, "run/operator.sock"), ...args]);
  }

  async stop() {
    await this.proxy?.stop();
    await this.up.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** See tests/support/script.rs. */
export type Step =
  | { text: string }
  | { reasoning: string }
  | { tool_call: { name: string; arguments: object } }
  | { usage: { input: number; output: number } }
  | { gate: string }
  | { delay_ms: number }
  | { raw: string }
  | "hang"
  | "cut_off";
export type Reply = string | Step[] | { steps: Step[]; status?: number; headers?: object; finish_reason?: string };

export const call = (name: string, args: object): Step => ({ tool_call: { name, arguments: args } });
export const command = (text: string) => call("run_command", { command: text });
export const refusal = (status: number, message: string, headers = {}): Reply => ({
  status,
  headers: { "content-type": "application/json", ...headers },
  steps: [{ raw: JSON.stringify({ error: { message } }) }],
});

/** The scriptable provider. */
export class Model {
  url = "";
  private program = new Program("fake-provider", []);

  static async start() {
    const model = new Model();
    model.url = await model.program.printed(/(http:\S+)\n/);
    return model;
  }

  private async control(method: string, path: string, body?: unknown) {
    const headers = { "content-type": "application/json" };
    const response = await fetch(new URL(`/control/${path}`, this.url), {
      method,
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  will(...replies: Reply[]) {
    const whole = (reply: Reply) =>
      typeof reply === "string" ? { steps: [{ text: reply }] } : Array.isArray(reply) ? { steps: reply } : reply;
    return this.control("POST", "replies", replies.map(whole));
  }

  release = (gate: string) => this.control("POST", `release/${gate}`);
  lists = (...names: string[]) => this.control("PUT", "models", names);
  reset = () => this.control("POST", "reset");
  stop = () => this.program.stop();

  /** The body of the latest request of a turn. */
  async lastRequest() {
    const all = (await (await this.control("GET", "requests")).json()) as { purpose: string | null; body: object }[];
    return JSON.stringify(all.findLast((request) => !request.purpose)?.body);
  }
}
