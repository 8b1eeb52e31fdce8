import type { Api } from "@/api/client";
import { cutBlock } from "@/markdown/cut";

type Message = Api["Message"];

/** Where a reply goes on inside the block in which the one before was cut off, it shows that block whole. */
export function mendCuts(stored: Message[]): Message[] {
  const messages = [...stored];
  for (const [index, later] of stored.entries()) {
    const earlier = messages[index - 1];
    if (earlier?.role !== "assistant" || later.role !== "assistant") continue;
    const end = earlier.parts.at(-1);
    const at = later.parts.findIndex(({ type }) => type === "text" || type === "tool");
    const start = later.parts[at];
    if (end?.type !== "text" || start?.type !== "text") continue;
    const cut = cutBlock(end.text, start.text);
    if (cut === undefined) continue;
    messages[index - 1] = { ...earlier, parts: earlier.parts.with(-1, { ...end, text: end.text.slice(0, cut) }) };
    messages[index] = { ...later, parts: later.parts.with(at, { ...start, text: end.text.slice(cut) + start.text }) };
  }
  return messages;
}
