// A server for a preview to relay. `/say?STATUS&NAME=VALUE` answers so; any other path describes the request.
const { createHash } = require("node:crypto");
const { createServer } = require("node:http");

const server = createServer(async (request, response) => {
  const [path, query] = request.url.split("?");
  if (path === "/say") {
    const [[status], ...headers] = new URLSearchParams(query);
    return response.writeHead(Number(status), headers.flat()).end("<!doctype html><p>Said");
  }
  if (path === "/stream") return response.write("first");
  let bytes = 0;
  for await (const chunk of request) bytes += chunk.length;
  response.end(JSON.stringify({ method: request.method, url: request.url, headers: request.headers, bytes }));
});

// Echoes each frame of up to 125 bytes.
server.on("upgrade", (request, socket) => {
  const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = createHash("sha1").update(key).digest("base64");
  socket.write(`HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`);
  socket.on("error", () => {});
  socket.on("data", (frame) => {
    const payload = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
    socket.write(Buffer.concat([Buffer.from([frame[0], payload.length]), payload]));
  });
});
server.listen(8000, "localhost");
