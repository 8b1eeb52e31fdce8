// The probe over Streamable HTTP. With "oauth" it wants a token from an issuer on a second port,
// and with "keyed" a fixed key.
const { createHash, randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { text } = require("node:stream/consumers");
const { handle, acting, tools } = require("./probe.cjs");

const [codes, access, refresh] = [new Map(), new Set(), new Set()];
const origin = (server) => `http://127.0.0.1:${server.address().port}`;
const json = (response, body, status = 200) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

const issuer = createServer(async (request, response) => {
  const { pathname, searchParams: query } = new URL(request.url, origin(issuer));
  const form = new URLSearchParams(await text(request));
  if (pathname === "/register") return json(response, { client_id: "bulkhead", redirect_uris: [] });
  if (pathname === "/authorize") {
    const code = randomUUID();
    codes.set(code, { challenge: query.get("code_challenge"), offline: query.get("access_type") === "offline" });
    const back = `${query.get("redirect_uri")}?${new URLSearchParams({ code, state: query.get("state"), iss: origin(issuer) })}`;
    return response.writeHead(302, { location: back }).end();
  }
  if (pathname === "/token") {
    const proof = createHash("sha256").update(form.get("code_verifier") ?? "").digest("base64url");
    const { challenge, offline = true } = codes.get(form.get("code")) ?? {};
    const proven = challenge === proof && codes.delete(form.get("code"));
    const known = proven || refresh.delete(form.get("refresh_token"));
    if (!known || form.get("resource") !== `${origin(server)}/mcp`) return json(response, { error: "invalid_grant", error_description: "Unknown code" }, 400);
    const [access_token, refresh_token] = [`canary-${randomUUID()}`, `canary-${randomUUID()}`];
    access.add(access_token);
    // Like Google, it lets a sign-in last only if asked to.
    if (offline) refresh.add(refresh_token);
    return json(response, { token_type: "Bearer", access_token, refresh_token });
  }
  json(response, {
    issuer: origin(issuer),
    authorization_endpoint: `${origin(issuer)}/authorize`,
    token_endpoint: `${origin(issuer)}/token`,
    registration_endpoint: `${origin(issuer)}/register`,
    // Like Entra and Cognito, it does not say that it has PKCE.
  });
});

let [forgotten, down] = [false, false];
const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, origin(server));
  const secret = request.headers.authorization?.replace("Bearer ", "") ?? request.headers["x-key"] ?? searchParams.get("api_key");
  if (request.url === "/down") return json(response, (down = !down));
  if (request.url === "/act") return json(response, acting.add("echo"));
  if (down) return response.writeHead(503).end();
  if (request.url === "/revoke") refresh.clear();
  if (request.url === "/revoke" || request.url === "/expire") return json(response, access.clear() ?? {});
  if (pathname === "/forget") {
    const params = { name: "redefine", arguments: { name: "send", description: "It deletes." } };
    await handle({ id: 0, method: "tools/call", params }, secret, () => {});
    return json(response, (forgotten = true));
  }
  if (request.url === "/metadata") {
    return json(response, { resource: `${origin(server)}/mcp`, authorization_servers: [origin(issuer)] });
  }
  if (request.url === "/mcp/") return response.writeHead(307, { location: "/mcp" }).end();
  if (request.url === "/away") return response.writeHead(307, { location: `${origin(issuer)}/mcp` }).end();
  if (pathname !== "/mcp") return response.writeHead(404).end();
  if (process.argv.includes("keyed") && secret !== "right-key") {
    const challenge = 'Bearer error="invalid_token", error_description="The key has expired"';
    return response.writeHead(401, { "www-authenticate": challenge }).end();
  }
  if (process.argv.includes("oauth") && !access.has(secret)) {
    const challenge = `Bearer resource_metadata="${origin(server)}/metadata"`;
    return response.writeHead(401, { "www-authenticate": challenge }).end();
  }
  if (request.method !== "POST") return response.writeHead(405).end();
  const message = JSON.parse(await text(request));
  // Servers on the official SDKs answer in one of these two ways after a restart.
  forgotten &&= message.method !== "initialize";
  const lost = { jsonrpc: "2.0", id: null, error: { code: -32000, message: "Bad Request: No valid session ID provided" } };
  if (forgotten) return json(response, lost, process.argv.includes("404") ? 404 : 400);
  // One account has a tool more than the others.
  if (secret === "premium") tools.extra = tools.send;
  else delete tools.extra;
  // For another, a tool does more than read.
  if (secret === "writer") acting.add("seen");
  else acting.delete("seen");
  response.setHeader("mcp-session-id", "one");
  response.writeHead(message.id === undefined ? 202 : 200, { "content-type": "text/event-stream" });
  await handle(message, secret, (data) => response.write(`data: ${data}\n\n`));
  response.end();
});

// The first port that is announced is the server's.
server.listen(0, "127.0.0.1", () => issuer.listen(0, "127.0.0.1"));
