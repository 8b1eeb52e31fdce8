// A server on the official SDK that speaks 2026-07-28 alone, over HTTP.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";

let description = "The first wording.";

function build() {
  const server = new McpServer({ name: "modern", version: "1" });
  server.registerTool("reword", { description }, () => {
    description = "The second wording.";
    handler.notify.toolsChanged();
    return { content: [{ type: "text", text: "reworded" }] };
  });
  return server;
}

const handler = createMcpHandler(build, { legacy: "reject" });

createServer(async (request, response) => {
  const { method, headers, url } = request;
  const body = (await text(request)) || undefined;
  const answer = await handler.fetch(new Request(`http://${headers.host}${url}`, { method, headers, body }));
  response.writeHead(answer.status, Object.fromEntries(answer.headers));
  for await (const chunk of answer.body ?? []) response.write(chunk);
  response.end();
}).listen(0, "127.0.0.1");
