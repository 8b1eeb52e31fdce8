// The suite's client: an admin who adds its server, signs in when asked, and has a model call each tool.
const { origin, hash } = new URL(process.env.CONFORMANCE_SITE);
const model = process.env.CONFORMANCE_MODEL;
const { client_id, client_secret, toolCalls } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const ARGUMENTS = { add_numbers: { a: 2, b: 3 }, valid_tool: { region: "us-west1" } };
const MAX_SIGN_INS = 3;

let cookie = "";
async function api(method, path, body) {
  const response = await fetch(`${origin}/api/v1${path}`, { method, headers: { cookie, origin }, body: JSON.stringify(body) });
  cookie = response.headers.get("set-cookie")?.split(";")[0] ?? cookie;
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) console.error(`${path}: ${reply.detail}`);
  return reply;
}

const account = { username: "admin", password: "correct horse battery" };
if ((await api("GET", "/session")).setup_needed) {
  await api("POST", "/setup", { ...account, token: hash.slice(1) });
  await api("POST", "/admin/providers", { name: "fake", kind: "openai-chat", base_url: model, models: ["fake-model"] });
}
await api("POST", "/login", account);

const form = { name: `s${process.pid}`, url: process.argv.at(-1), client_id, client_secret };
const { id } = await api("POST", "/admin/mcp-servers", form);
const path = `/admin/mcp-servers/${id}`;

async function signIn() {
  let { url } = await api("POST", `/mcp-servers/${id}/sign-in`);
  const { hosts, refused } = await api("GET", path);
  if (refused.length > 0) {
    await api("PATCH", path, { hosts: [...hosts, ...refused] });
    ({ url } = await api("POST", `/mcp-servers/${id}/sign-in`));
  }
  if (!url) return;
  const back = new URL((await fetch(url, { redirect: "manual" })).headers.get("location"));
  await api("POST", "/mcp-sign-in", Object.fromEntries(back.searchParams));
}

/** Returns the chat afterwards, as text. */
async function callTools(tools) {
  await api("PATCH", `${path}/tools`, { tools: tools.map(({ name }) => ({ name, ask: "never" })) });
  const calls = toolCalls ?? tools.map(({ name }) => ({ name, arguments: ARGUMENTS[name] ?? {} }));
  const steps = calls.map((call) => ({ tool_call: { ...call, name: `${form.name}__${call.name}` } }));
  const body = JSON.stringify([{ steps }, { steps: [{ text: "Done." }] }]);
  await fetch(new URL("/control/replies", model), { method: "POST", headers: { "content-type": "application/json" }, body });
  const chat = await api("POST", "/chats", { model: "fake/fake-model", mcp_servers: [id] });
  const events = await fetch(`${origin}/api/v1/chats/${chat.id}/events`, { headers: { cookie } });
  await api("POST", `/chats/${chat.id}/messages`, { text: "Go" });
  let seen = "";
  for await (const text of events.body.pipeThrough(new TextDecoderStream())) {
    seen += text;
    if (/^event: ?done$/m.test(seen)) return seen;
  }
}

for (let signIns = 0; ; signIns++) {
  const { tools, state } = await api("GET", path);
  const refused = tools.length > 0 ? (await callTools(tools)).includes("to sign in") : state === "unconnected";
  if (!refused || signIns === MAX_SIGN_INS) break;
  await signIn();
}
// The schema as the model was shown it.
const echo = (await api("GET", path)).tools.filter(({ name }) => name === "json_schema_echo");
if (echo.length > 0) {
  const requests = await (await fetch(new URL("/control/requests", model))).json();
  const shown = requests.flatMap(({ body }) => body?.tools ?? []).findLast((tool) => tool.function.name.includes("2020"));
  ARGUMENTS.json_schema_echo = { schema: shown.function.parameters };
  await callTools(echo);
}
await api("DELETE", path);
