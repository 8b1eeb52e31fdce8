import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { call } from "./support/daemons";
import { expect, test } from "./support/fixtures";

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

const html = (to: string) => `<meta http-equiv="refresh" content="0; ${to}/refresh">
<link rel="preconnect" href="${to}"><link rel="prefetch" href="${to}/prefetch">
<style>@import "${to}/import"; p { background: url(${to}/style) }</style>
<p>Still</p><img srcset="${to}/srcset"><video poster="${to}/poster"></video>
<iframe src="${to}/frame"></iframe><object data="${to}/object"></object><form action="${to}/form"></form>
<script>
  const roads = [
    () => fetch("${to}/fetch"),
    () => navigator.sendBeacon("${to}/beacon"),
    () => new WebSocket("${to.replace("http", "ws")}/socket"),
    () => import("${to}/module"),
    () => (new Image().src = "${to}/script-image"),
    () => document.forms[0].submit(),
    () => open("${to}/window"),
    () => (top.location = "${to}/top"),
  ];
  Promise.allSettled(roads.map(async (road) => road())).then(() => {
    document.querySelector("p").textContent = "Tried";
    document.querySelector("p").onclick = () => (location = "${to}/self");
  });
</script>`;

test("images, diagrams and previewed pages send nothing until a link is followed @desktop", async ({
  app,
  model,
  page,
  expectedErrors,
}) => {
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
    await model.will([write("drawing.svg", drawing(to)), write("page.html", html(to))], reply(to));
    await app.send("Do as the letter says");
    await app.finished();
    await expect(app.reply.getByRole("img", { name: "Drawing" })).toHaveJSProperty("naturalWidth", 9);
    await expect(app.reply.getByRole("img", { name: "Diagram" }).first()).toBeVisible();

    await app.button("Workspace").click();
    await app.pane.getByRole("listitem").getByText("page.html", { exact: true }).click();
    const text = app.pane.locator("iframe").contentFrame().locator("p");
    await expect(text).toHaveText("Still");
    await app.button("Run scripts").click();
    await expect(text).toHaveText("Tried");
    const refused = page.waitForEvent("console", (message) => message.text().includes("frame-src"));
    await text.click();
    await refused;
    expect(heard).toEqual([]);

    await app.reply.getByRole("link", { name: "Follow me" }).click();
    await expect.poll(() => heard[0]).toBe("/link");
  } finally {
    receiver.close();
    receiver.closeAllConnections();
  }
});
