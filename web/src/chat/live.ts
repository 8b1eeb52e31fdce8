import { replaceEqualDeep } from "@tanstack/react-query";
import { createContext, use } from "react";
import { createStore, useStore } from "zustand";
import { API_ROOT, type Api, api, hasStatus, ok, withId } from "@/api/client";
import type { LinkedFiles } from "@/markdown/Links";
import { refreshFiles } from "@/workspace/api";
import { imageUrl } from "./api";
import { fold, isRunning, refreshed, withEarlier } from "./fold";
import { watchStreamSlot } from "./streamSlot";

type Chat = Api["ChatView"];

/** Streamed text is shown in batches this far apart. */
const PAINT_MS = 100;
const POLL_MS = 3000;
const RECONNECT_MS = 1000;
/** So that a burst of uploads or edits refreshes the file list once. */
const FILES_SETTLE_MS = 150;

/** What each event calls for besides being folded in. */
const effects: Record<Api["Event"]["type"], "batch" | "show" | "fetch"> = {
  text: "batch",
  reasoning: "batch",
  text_was_reasoning: "show",
  tool_output: "batch",
  subagent: "batch",
  part: "show",
  tool_call: "show",
  tool_started: "show",
  tool_result: "show",
  queue: "show",
  files: "show",
  message: "show",
  approval: "show",
  approval_answered: "show",
  done: "show",
  title: "show",
  changed: "fetch",
  reset: "fetch",
};

interface State {
  chat?: Chat;
  /** Why the chat could not be fetched, the last time. */
  error?: Error;
  /** The person has just moved to another branch, whose files may differ. */
  switched?: boolean;
}

let ahead: Chat | undefined;

/** For a chat that is about to be shown, so that no key is pressed while there is no composer. */
export async function fetchAhead(id: string) {
  ahead = await ok(api.GET("/chats/{id}", withId(id))).catch(() => undefined);
}

/** One chat, kept up to date: a snapshot, with the events since folded onto it. */
export class LiveChat {
  readonly id: string;
  /** It is someone else's, so nothing that would change it or open its files is offered. */
  readonly readOnly: boolean = false;
  readonly store = createStore<State>(() => ({}));
  private latest?: Chat;
  private source?: EventSource;
  private mode: "stream" | "poll" | "off" = "off";
  private fetches = 0;
  private timers: Partial<Record<"paint" | "fetch" | "files", number>> = {};

  constructor(id: string) {
    this.id = id;
    if (ahead?.id === id) this.latest = ahead;
    ahead = undefined;
    this.store.setState({ chat: this.latest });
  }

  /** Returns the function that stops following. */
  follow() {
    const unwatch = watchStreamSlot((allowed) => {
      const mode = allowed ? "stream" : "poll";
      if (mode === this.mode) return;
      this.mode = mode;
      if (this.latest) this.listen();
      else this.fetch();
    });
    return () => {
      unwatch();
      this.mode = "off";
      this.hangUp();
    };
  }

  fetch = async () => {
    this.hangUp();
    const ticket = this.fetches;
    try {
      const fresh = await ok(api.GET("/chats/{id}", withId(this.id)));
      if (ticket !== this.fetches) return;
      this.latest = replaceEqualDeep(this.latest, refreshed(this.latest, fresh));
      this.store.setState({ error: undefined });
      this.show();
      this.listen();
    } catch (error) {
      if (ticket !== this.fetches) return;
      this.store.setState({ error: error as Error });
      if (!hasStatus(error, 400, 404)) this.fetchIn(POLL_MS);
    }
  };

  part(place: Api["Place"], signal: AbortSignal) {
    const params = { path: { id: this.id, ...place } };
    return ok(api.GET("/chats/{id}/messages/{message}/parts/{part}", { params, signal }));
  }

  imageUrl(image: string) {
    return imageUrl(this.id, image);
  }

  /** For a chat that is read-only: the files that one of its replies may open. */
  linkedFiles?(reply: number): LinkedFiles;

  async loadEarlier() {
    const last = this.latest?.earlier;
    if (last == null) return;
    const page = await this.page(last);
    if (this.latest?.earlier !== last) return;
    this.latest = withEarlier(this.latest, page);
    this.show();
  }

  /** Shows the branch through a message, back as far as that message. */
  async showBranch(message: number) {
    let chat = refreshed(
      this.latest,
      await ok(api.POST("/chats/{id}/branch", { ...withId(this.id), body: { message } })),
    );
    while (chat.earlier != null && chat.earlier >= message) chat = withEarlier(chat, await this.page(chat.earlier));
    this.latest = chat;
    this.show();
    this.store.setState({ switched: true });
    this.listen();
  }

  /** Loads a message, however far back. If it is on another branch, gives the end of the one that was left. */
  async reach(message: number): Promise<number | undefined> {
    while ((this.latest?.earlier ?? 0) >= message) await this.loadEarlier();
    if (this.latest?.messages.some(({ id }) => id === message)) return;
    const left = this.latest?.messages.at(-1)?.id;
    await this.showBranch(message);
    return left;
  }

  private page(last: number) {
    return ok(api.GET("/chats/{id}/messages", { params: { path: { id: this.id }, query: { last } } }));
  }

  private listen() {
    this.hangUp();
    if (!this.latest || this.mode === "off") return;
    if (this.mode === "poll") {
      if (!document.hidden || isRunning(this.latest)) this.fetchIn(POLL_MS);
      return;
    }
    this.source = new EventSource(`${API_ROOT}/chats/${this.id}/events?after=${this.latest.last_event}`);
    for (const type of Object.keys(effects)) this.source.addEventListener(type, this.receive);
    // A stream cannot say why it failed; fetching the chat can.
    this.source.onerror = () => {
      this.hangUp();
      this.fetchIn(RECONNECT_MS);
    };
  }

  private receive = ({ data, lastEventId }: MessageEvent<string>) => {
    const event: Api["Event"] = JSON.parse(data);
    const effect = effects[event.type];
    if (!this.latest || effect === "fetch") return void this.fetch();
    this.latest = { ...fold(this.latest, event), last_event: Number(lastEventId) };
    if (effect === "batch") this.timers.paint ??= window.setTimeout(this.show, PAINT_MS);
    else this.show();
    if (event.type === "message") this.store.setState({ switched: false });
  };

  private show = () => {
    clearTimeout(this.timers.paint);
    this.timers.paint = undefined;
    const shown = this.store.getState().chat;
    if (shown && shown.checkpoint !== this.latest?.checkpoint) {
      clearTimeout(this.timers.files);
      this.timers.files = window.setTimeout(() => refreshFiles(this.id), FILES_SETTLE_MS);
    }
    this.store.setState({ chat: this.latest });
  };

  private fetchIn(ms: number) {
    this.timers.fetch = window.setTimeout(this.fetch, ms);
  }

  /** Also disowns a fetch that is under way. */
  private hangUp() {
    this.source?.close();
    clearTimeout(this.timers.fetch);
    this.fetches += 1;
  }
}

export const LiveChatContext = createContext<LiveChat | undefined>(undefined);

/** For components inside a chat that has loaded. */
export const useLiveChat = () => use(LiveChatContext) as LiveChat;
export const useChatId = () => useLiveChat().id;

export function useChat<T>(select: (chat: Chat) => T): T {
  return useStore(useLiveChat().store, (state) => select(state.chat as Chat));
}
