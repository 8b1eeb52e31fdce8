import type { Api } from "@/api/client";

type Chat = Api["ChatView"];
type Message = Api["Message"];

/** The chat after one more event. What the event leaves alone keeps its identity, so it is not rendered again. */
export function fold(chat: Chat, event: Api["Event"]): Chat {
  switch (event.type) {
    case "message": {
      const { message } = event;
      const kept = chat.messages.slice(0, chat.messages.findLastIndex(({ id }) => id === message.parent) + 1);
      // Without its parent at hand, the page of earlier messages ends there.
      return {
        ...chat,
        messages: [...kept, message],
        earlier: kept.length > 0 ? chat.earlier : message.parent,
        leaf: message.id,
        archived: false,
      };
    }
    case "text":
    case "reasoning":
      return withMessage(chat, event.message, ({ parts }) => {
        const last = parts.at(-1);
        return last?.type === event.type
          ? { parts: parts.with(-1, { type: event.type, text: last.text + event.text }) }
          : { parts: [...parts, { type: event.type, text: event.text }] };
      });
    case "text_was_reasoning":
      return withMessage(chat, event.message, ({ parts }) => {
        const last = parts.at(-1);
        return last?.type === "text" ? { parts: parts.with(-1, { ...last, type: "reasoning" }) } : {};
      });
    case "part":
      return withMessage(chat, event.message, ({ parts }) => ({ parts: [...parts, event.part] }));
    case "tool_call": {
      const { message, type: _, ...call } = event;
      return withMessage(chat, message, ({ parts }) => ({
        parts: [...parts, { type: "tool", ...call, started: false, live_output: "" }],
      }));
    }
    case "tool_started":
      return withCall(chat, event, () => ({
        started: true,
        queue_position: event.queue_position,
        waiting_for: event.waiting_for,
      }));
    case "tool_output":
      return withCall(chat, event, (call) => ({ live_output: call.live_output + event.text }));
    case "tool_result": {
      const checkpoint = Math.max(chat.checkpoint, event.changes?.after ?? 0);
      return withCall({ ...chat, checkpoint }, event, () => ({ result: event, queue_position: null, live_output: "" }));
    }
    case "approval":
      return { ...chat, approvals: [...chat.approvals.filter(({ call }) => call !== event.call), event] };
    case "approval_answered":
      return { ...chat, approvals: chat.approvals.filter(({ id }) => id !== event.id) };
    case "done": {
      const { status, checkpoint } = event;
      const ended = { ...chat, checkpoint: Math.max(chat.checkpoint, checkpoint) };
      return withMessage(ended, event.message, () => ({ status, checkpoint, outcome: event }));
    }
    case "subagent":
      return event.event.type === "message"
        ? { ...chat, subagents: [...chat.subagents, event.event.message] }
        : fold(chat, event.event);
    case "queue":
      return { ...chat, queue: event.items };
    case "title":
      return { ...chat, title: event.title };
    case "files":
      return { ...chat, checkpoint: Math.max(chat.checkpoint, event.checkpoint), undone: event.undone };
    default:
      return chat;
  }
}

function withMessage(chat: Chat, id: number, change: (message: Message) => Partial<Message>): Chat {
  for (const list of ["messages", "subagents"] as const) {
    const index = chat[list].findLastIndex((message) => message.id === id);
    const message = chat[list][index];
    if (message) return { ...chat, [list]: chat[list].with(index, { ...message, ...change(message) }) };
  }
  return chat;
}

function withCall(
  chat: Chat,
  at: { message: number; call: string },
  change: (call: Api["ToolUse"]) => Partial<Api["ToolUse"]>,
): Chat {
  const approvals = chat.approvals.filter(({ call }) => call !== at.call);
  return withMessage(
    approvals.length < chat.approvals.length ? { ...chat, approvals } : chat,
    at.message,
    ({ parts }) => ({
      parts: parts.map((part) => (part.type === "tool" && part.call === at.call ? { ...part, ...change(part) } : part)),
    }),
  );
}

/** A newly fetched chat, with the earlier pages that were already loaded if they lead up to it. */
export function refreshed(old: Chat | undefined, fresh: Chat): Chat {
  const joint = old?.messages.findLastIndex(({ id }) => id === fresh.earlier) ?? -1;
  if (!old || joint < 0 || old.messages[joint]?.status === "running") return fresh;
  const subagents = old.subagents.filter(({ parent }) => (parent ?? 0) <= (fresh.earlier ?? 0));
  return withEarlier(fresh, { messages: old.messages.slice(0, joint + 1), subagents, earlier: old.earlier });
}

export function withEarlier(chat: Chat, { messages, subagents, earlier }: Api["MessagePage"]): Chat {
  return { ...chat, earlier, messages: [...messages, ...chat.messages], subagents: [...subagents, ...chat.subagents] };
}

export const isRunning = (chat: Chat) => chat.messages.at(-1)?.status === "running";

export const textOf = (parts: Api["Part"][]) =>
  parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");

export const attachmentsOf = (parts: Api["Part"][]) => parts.filter((part) => part.type === "attachment");

export const pageErrorsOf = (parts: Api["Part"][]) => parts.filter((part) => part.type === "page_errors");
