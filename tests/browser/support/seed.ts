import type { Page } from "@playwright/test";
import type { Model } from "./daemons";
import { expect, post } from "./fixtures";

/** Holds a conversation through the API, as the page's user. Gives the chat's address. */
export async function seedChat(page: Page, model: Model, turns: number, answer: (turn: number) => string) {
  const { origin } = new URL(page.url());
  const { id } = await post(page.request, `${origin}/api/v1/chats`, { model: "fake/fake-model" });
  const chat = `${origin}/api/v1/chats/${id}`;
  const idle = async () => {
    const { queue, messages } = await (await page.request.get(chat)).json();
    return queue.length === 0 && messages.at(-1).status === "completed";
  };
  for (let turn = 0; turn < turns; turn++) {
    await model.will(answer(turn));
    await post(page.request, `${chat}/messages`, { text: `Question ${turn}` });
    if (turn % 5 === 4 || turn === turns - 1) await expect.poll(idle, { intervals: [20] }).toBe(true);
  }
  return `${origin}/c/${id}`;
}
