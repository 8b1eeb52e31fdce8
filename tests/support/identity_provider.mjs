// A certified OpenID provider (oidc-provider) on loopback, which insists on PKCE.
// Usage: node identity_provider.mjs REDIRECT_URI CLIENT_SECRET
// In place of a login form, POST /next with a person's claims says who logs in from now on.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const [redirectUri, clientSecret] = process.argv.slice(2);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

let person = {};
const provider = new Provider(issuer, {
  clients: [{ client_id: "bulkhead", client_secret: clientSecret, redirect_uris: [redirectUri] }],
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified", "xms_edov"], profile: ["preferred_username", "groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({ accountId, claims: () => person }),
});
const handle = provider.callback();

async function interact(request, response) {
  if (!person.sub) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId: person.sub, clientId: "bulkhead" });
  grant.addOIDCScope("openid email profile");
  const result = { login: { accountId: person.sub }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

server.on("request", async (request, response) => {
  if (request.url.startsWith("/interaction/")) return interact(request, response);
  if (request.url !== "/next") return handle(request, response);
  person = await json(request);
  response.end();
});
console.log(`The issuer is ${issuer}`);
