import type { Page } from "@playwright/test";
import { post } from "./fixtures";

/** Gives the page's user a chat of that many turns, by importing it. Returns its address. */
export async function seedChat(page: Page, turns: number, answer: (turn: number) => string) {
  const { origin } = new URL(page.url());
  const message = (index: number) => ({
    parentId: index > 0 ? `m${index - 1}` : null,
    role: index % 2 ? "assistant" : "user",
    content: index % 2 ? answer(index >> 1) : `Question ${index >> 1}`,
    timestamp: index + 1,
  });
  const messages = Object.fromEntries(Array.from({ length: 2 * turns }, (_, index) => [`m${index}`, message(index)]));
  const history = { currentId: `m${2 * turns - 1}`, messages };
  await post(page.request, `${origin}/api/v1/me/import`, [{ id: "seed", title: "Seeded", chat: { history } }]);
  const { items } = await (await page.request.get(`${origin}/api/v1/chats`)).json();
  const chat = `${origin}/api/v1/chats/${items[0].id}`;
  await page.request.patch(chat, { data: { model: "fake/fake-model" }, failOnStatusCode: true });
  return `${origin}/c/${items[0].id}`;
}
