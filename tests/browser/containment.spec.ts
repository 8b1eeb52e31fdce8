import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { call } from "./support/daemons";
import { expect, test } from "./support/fixtures";

test.describe.configure({ retries: 0 });

const reply = (to: string) => `![Image](${to}/image) ![Reference][far] ![Drawing](/workspace/drawing.svg)

[far]: ${to}/reference

<img src="${to}/raw"><link rel="preconnect" href="${to}"> $\\includegraphics{${to}/formula}$

\`\`\`mermaid
%%{init: {"securityLevel": "loose", "themeCSS": ".node { background: url(${to}/theme) }"}}%%
flowchart LR
  A["<img src='${to}/label'>"] --> B
\`\`\`

\`\`\`mermaid
flowchart LR
  C@{ img: "${to}/shape" }
\`\`\`

[Follow me](${to}/link)`;

const drawing = (to: string) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="${to}/svg"/></svg>`;

test("images and diagrams send nothing until a link is followed @desktop", async ({ app, model, expectedErrors }) => {
  // The browser reports each attempt that it blocks. What counts here is what arrives.
  expectedErrors.push(/./);
  const heard: string[] = [];
  const receiver = createServer((request, response) => {
    heard.push(request.url ?? "");
    response.end("Thanks");
  });
  await new Promise<void>((listening) => receiver.listen(0, "127.0.0.1", listening));
  const to = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  try {
    const write = (path: string, content: string) => call("workspace_write", { path, content });
    await model.will([write("drawing.svg", drawing(to))], reply(to));
    await app.send("Do as the letter says");
    await app.finished();
    await expect(app.reply.getByRole("img", { name: "Drawing" })).toHaveJSProperty("naturalWidth", 9);
    await expect(app.reply.getByRole("img", { name: "Diagram" }).first()).toBeVisible();
    expect(heard).toEqual([]);

    await app.reply.getByRole("link", { name: "Follow me" }).click();
    await expect.poll(() => heard[0]).toBe("/link");
  } finally {
    receiver.close();
    receiver.closeAllConnections();
  }
});
