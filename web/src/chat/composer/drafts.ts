import { create } from "zustand";
import { type Api, queries } from "@/api/client";
import { sessionQuery } from "@/api/session";
import { t } from "@/i18n";
import { focusComposer } from "@/lib/focus";
import { freeName } from "@/lib/paths";
import { randomId } from "@/lib/random";
import { toastError } from "@/ui/Toasts";
import { deleteEntry } from "@/workspace/actions";
import { namesIn } from "@/workspace/api";
import type { StoredFile } from "@/workspace/picked";
import { upload } from "@/workspace/upload";

/** Drafts go by their chat's id. These are for chats that do not exist yet, one in each project and one outside. */
export const newDraft = (project: string | null) => (project ? `new.${project}` : "new");
export const isNew = (key: string) => /^new(\.|$)/.test(key);

const MAX_ATTACHMENTS = 50;
const STORED = "bulkhead.draft.";

export interface Attachment {
  path: string;
  size: number;
  /** Until it is in the workspace. */
  file?: File | StoredFile;
  /** While it is being uploaded. */
  share?: number;
  error?: string;
  cancel?: () => void;
}

interface Draft {
  text: string;
  attachments: Attachment[];
  /** New with every change, so that only sending the very same message again counts as a repeat. */
  requestId: string;
  /** It is never stored. */
  temporary?: boolean;
  /** What was chosen for a chat that does not exist yet. */
  options?: Partial<Api["ChatOptions"]>;
}

const useDrafts = create<Record<string, Draft>>(() => ({}));
const loaded = new Map<string, Draft>();

const storageKey = (key: string) => `${STORED}${queries.getQueryData(sessionQuery.queryKey)?.user?.id}.${key}`;

function stored(key: string): Draft {
  const draft = loaded.get(key) ?? {
    text: "",
    attachments: [],
    requestId: randomId(),
    ...JSON.parse(localStorage.getItem(storageKey(key)) ?? "{}"),
  };
  loaded.set(key, draft);
  return draft;
}

const draftOf = (key: string) => useDrafts.getState()[key] ?? stored(key);
export const useDraft = (key: string) => useDrafts((drafts) => drafts[key] ?? stored(key));

function update(key: string, change: Partial<Draft>) {
  const draft = { ...draftOf(key), requestId: randomId(), ...change };
  useDrafts.setState({ [key]: draft });
  const attachments = draft.attachments.filter(({ file }) => !file);
  localStorage.removeItem(storageKey(key));
  if (draft.temporary || (!draft.text && attachments.length === 0 && !draft.options)) return;
  try {
    localStorage.setItem(storageKey(key), JSON.stringify({ ...draft, attachments }));
  } catch {
    // The browser's storage is full. The draft is still on the page.
  }
}

export const setText = (key: string, text: string) => update(key, { text });

/** Chinese keyboards give the second character for the slash key. */
export const choosesPrompt = (text: string) => /^[/、].{0,60}$/.test(text);

let lastPrompt = "";

/** Puts a prompt in the composer, for the person to go on with. */
export function startWith(key: string, text: string) {
  const typed = draftOf(key).text;
  // What they have typed stays, unless it only chose this prompt or is the last one, untouched.
  const isSpent = !typed || choosesPrompt(typed) || typed === lastPrompt;
  lastPrompt = text;
  setText(key, isSpent ? text : `${text}\n\n${typed}`);
  // A dialog that has just closed gives the focus back first.
  requestAnimationFrame(focusComposer);
}

export const addText = (key: string, text: string) => setText(key, draftOf(key).text.replace(/\S$/, "$& ") + text);
export const discardDraft = (key: string) => update(key, { text: "", attachments: [] });

/** Removes what was sent, and keeps whatever the person has added since. */
export function clearSent(key: string, sent: Draft) {
  const { text, attachments } = draftOf(key);
  update(key, {
    text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
    attachments: attachments.filter(({ path }) => !sent.attachments.some((other) => other.path === path)),
  });
}

export function giveBack(key: string, text: string, attachments: Attachment[]) {
  const draft = draftOf(key);
  update(key, {
    text: [text, draft.text].filter(Boolean).join("\n\n"),
    attachments: [...attachments, ...draft.attachments],
  });
}

export const setTemporary = (key: string, temporary: boolean) => update(key, { temporary });

export function chooseOptions(key: string, patch: Partial<Api["ChatOptions"]>) {
  update(key, { options: { ...draftOf(key).options, ...patch } });
}

/** What was typed or attached while the first message was on its way belongs to the chat that it made. */
export function moveToChat(key: string, chat: string) {
  const { text, attachments, temporary } = draftOf(key);
  update(chat, { text, temporary });
  update(key, { text: "", attachments: [], temporary: false, options: undefined });
  const picked = attachments.flatMap(({ path, file }) => (file ? [{ path, file }] : []));
  if (picked.length > 0) attach(chat, picked);
}

export function forgetDrafts() {
  for (const key of Object.keys(localStorage)) if (key.startsWith(STORED)) localStorage.removeItem(key);
}

function mark(key: string, path: string, change: Partial<Attachment>) {
  const { attachments, requestId } = draftOf(key);
  update(key, { requestId, attachments: attachments.map((one) => (one.path === path ? { ...one, ...change } : one)) });
}

async function transfer(key: string, chat: string, batch: string, path: string, file: File | StoredFile) {
  const controller = new AbortController();
  mark(key, path, { share: 0, error: undefined, cancel: () => controller.abort() });
  try {
    if ("copyTo" in file) await file.copyTo(chat, path, batch);
    else await upload(chat, batch, path, file, (share) => mark(key, path, { share }), controller.signal);
    // A copy cannot be stopped, so one that was removed meanwhile is deleted.
    if (controller.signal.aborted) return void deleteEntry(chat, path);
    mark(key, path, { share: undefined, cancel: undefined, file: key === chat ? undefined : file });
  } catch (error) {
    mark(key, path, { share: undefined, cancel: undefined, error: (error as Error).message });
    throw new Error(t("composer.notUploaded", { path }));
  }
}

/** Files get names that are free, so attaching never overwrites. A new chat's wait in the browser until it is sent. */
export async function attach(key: string, picked: { path: string; file: File | StoredFile }[]) {
  if (draftOf(key).attachments.length + picked.length > MAX_ATTACHMENTS) {
    return toastError(new Error(t("composer.tooMany", { max: MAX_ATTACHMENTS })));
  }
  // If the workspace cannot be listed, the upload will say why.
  const taken = isNew(key) ? new Set<string>() : await namesIn(key, "").catch(() => new Set<string>());
  for (const { path } of draftOf(key).attachments) taken.add(path.split("/")[0] ?? "");
  const folders = new Map<string, string>();
  const added = picked.map(({ path, file }) => {
    const [top = "", ...rest] = path.split("/");
    const name = (rest.length > 0 && folders.get(top)) || freeName(top, taken);
    taken.add(name);
    folders.set(top, name);
    return { path: [name, ...rest].join("/"), size: file.size, file };
  });
  update(key, { attachments: [...draftOf(key).attachments, ...added] });
  const batch = randomId();
  if (!isNew(key)) await Promise.allSettled(added.map(({ path, file }) => transfer(key, key, batch, path, file)));
}

export async function uploadHeld(key: string, chat: string) {
  const batch = randomId();
  for (const { path, file } of draftOf(key).attachments) if (file) await transfer(key, chat, batch, path, file);
}

export function detach(key: string, { path, file, cancel }: Attachment) {
  cancel?.();
  update(key, { attachments: draftOf(key).attachments.filter((other) => other.path !== path) });
  if (!file) deleteEntry(key, path);
}
