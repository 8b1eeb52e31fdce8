// The probe over Streamable HTTP. With "oauth" it wants a token from an issuer on a second port.
const { createHash, randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { text } = require("node:stream/consumers");
const { handle } = require("./probe.cjs");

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
    codes.set(code, query.get("code_challenge"));
    const back = `${query.get("redirect_uri")}?${new URLSearchParams({ code, state: query.get("state"), iss: origin(issuer) })}`;
    return response.writeHead(302, { location: back }).end();
  }
  if (pathname === "/token") {
    const proof = createHash("sha256").update(form.get("code_verifier") ?? "").digest("base64url");
    const proven = codes.get(form.get("code")) === proof && codes.delete(form.get("code"));
    const known = proven || refresh.delete(form.get("refresh_token"));
    if (!known || form.get("resource") !== `${origin(server)}/mcp`) return json(response, { error: "invalid_grant" }, 400);
    const [access_token, refresh_token] = [`canary-${randomUUID()}`, `canary-${randomUUID()}`];
    access.add(access_token);
    refresh.add(refresh_token);
    return json(response, { token_type: "Bearer", access_token, refresh_token });
  }
  json(response, {
    issuer: origin(issuer),
    authorization_endpoint: `${origin(issuer)}/authorize`,
    token_endpoint: `${origin(issuer)}/token`,
    registration_endpoint: `${origin(issuer)}/register`,
    code_challenge_methods_supported: ["S256"],
  });
});

let forgotten = false;
const server = createServer(async (request, response) => {
  const secret = request.headers.authorization?.replace("Bearer ", "");
  if (request.url === "/revoke") refresh.clear();
  if (request.url === "/revoke" || request.url === "/expire") return json(response, access.clear() ?? {});
  if (request.url === "/forget") return json(response, (forgotten = true));
  if (request.url === "/metadata") {
    return json(response, { resource: `${origin(server)}/mcp`, authorization_servers: [origin(issuer)] });
  }
  if (request.url === "/mcp/") return response.writeHead(307, { location: "/mcp" }).end();
  if (request.url === "/away") return response.writeHead(307, { location: `${origin(issuer)}/mcp` }).end();
  if (request.url !== "/mcp") return response.writeHead(404).end();
  if (process.argv.includes("oauth") && !access.has(secret)) {
    const challenge = `Bearer resource_metadata="${origin(server)}/metadata"`;
    return response.writeHead(401, { "www-authenticate": challenge }).end();
  }
  if (request.method !== "POST") return response.writeHead(405).end();
  const message = JSON.parse(await text(request));
  // As servers on the official SDK answer after a restart.
  forgotten &&= message.method !== "initialize";
  const lost = { jsonrpc: "2.0", id: null, error: { code: -32000, message: "Bad Request: No valid session ID provided" } };
  if (forgotten) return json(response, lost, 400);
  response.writeHead(message.id === undefined ? 202 : 200, { "content-type": "text/event-stream" });
  await handle(message, secret, (data) => response.write(`data: ${data}\n\n`));
  response.end();
});

// The first port that is announced is the server's.
server.listen(0, "127.0.0.1", () => issuer.listen(0, "127.0.0.1"));
