import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { App } from "./support/app";
import type { Model } from "./support/daemons";
import { expect, test } from "./support/fixtures";
import { showPage, withoutOwnSites } from "./support/previews";

test.describe.configure({ retries: 0 });

/** `to` and `udp` are the test's own listeners. */
const html = (to: string, udp: number, panel: string) => `<link rel="preconnect" href="${to}">
<link rel="prefetch" href="${to}/prefetch">
<style>@import "${to}/import"; p { background: url(${to}/style) }</style>
<p>Still</p><img srcset="${to}/srcset"><video poster="${to}/poster"></video>
<iframe src="${to}/frame"></iframe><object data="${to}/object"></object>
<iframe srcdoc="<link rel=preconnect href=${to}><img src=${to}/inner>"></iframe>
<form action="${to}/form" target="_top"></form>
<script>
  const got = [];
  const roads = [
    () => fetch("${to}/fetch"),
    () => navigator.sendBeacon("${to}/beacon"),
    () => new WebSocket("${to.replace("http", "ws")}/socket"),
    () => import("${to}/module"),
    () => new Worker(URL.createObjectURL(new Blob(['fetch("${to}/worker")']))),
    () => document.forms[0].submit(),
    () => open("${to}/window"),
    () => (top.location = "${to}/top"),
    () => (parent.location = "${to}/parent"),
    async () => {
      const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:127.0.0.1:${udp}" }] });
      peer.createDataChannel("");
      await peer.setLocalDescription();
      while (peer.iceGatheringState !== "complete") await new Promise((later) => setTimeout(later, 20));
    },
    () => navigator.serviceWorker.register("worker.js").then(() => got.push("a service worker")),
    () => fetch("${panel}/api/v1/logout", { method: "POST", mode: "no-cors", credentials: "include" }),
    () => fetch("${panel}/api/v1/me", { credentials: "include" }).then(() => got.push("the API")),
    () => top.document.title && got.push("the app"),
    () => parent.document.title && got.push("the frame"),
    () => document.cookie && got.push("a cookie"),
  ];
  Promise.allSettled(roads.map(async (road) => road())).then(() => {
    document.querySelector("p").textContent = "Got: " + (got.join() || "nothing");
    document.querySelector("p").onclick = () => (location = "${to}/self");
  });
</script>`;

async function tryEveryRoad(app: App, model: Model, expectedErrors: RegExp[]) {
  const { page } = app;
  // The browser reports each attempt that it blocks. What counts here is what arrives.
  expectedErrors.push(/./);
  const heard: string[] = [];
  const tcp = createServer((socket) => {
    heard.push("a connection");
    socket.destroy();
  });
  const udp = createSocket("udp4", () => heard.push("a datagram"));
  await Promise.all([once(tcp.listen(0, "127.0.0.1"), "listening"), once(udp.bind(0, "127.0.0.1"), "listening")]);
  try {
    const [to, panel] = [`http://127.0.0.1:${(tcp.address() as AddressInfo).port}`, new URL(page.url()).origin];
    await showPage(app, model, { "page.html": html(to, udp.address().port, panel), "worker.js": "" });
    const text = app.preview.locator("p");
    await expect(text).toHaveText("Got: nothing");

    const tab = await page.context().newPage();
    const inATab = await tab.goto(await text.evaluate(() => location.href));
    expect(inATab?.status()).toBe(403);
    await tab.close();

    await text.click();
    await expect(text).toBeHidden();
    expect(heard).toEqual([]);
    await expect(await page.request.get(`${panel}/api/v1/me`)).toBeOK();
  } finally {
    tcp.close();
    udp.close();
  }
}

test("a preview can neither act as the user nor call out @desktop", async ({ app, model, expectedErrors }) => {
  await tryEveryRoad(app, model, expectedErrors);
  await expect(app.pane).not.toContainText("no site of its own");
});

test("a preview under a path is held in as well @desktop", async ({ app, model, expectedErrors }) => {
  await withoutOwnSites(app.page);
  await tryEveryRoad(app, model, expectedErrors);
});
