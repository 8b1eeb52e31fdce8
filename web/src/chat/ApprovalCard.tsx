import { useMutation } from "@tanstack/react-query";
import { Hand, MessageSquareX } from "lucide-react";
import { type ReactNode, useEffect, useId, useState } from "react";
import { type Api, api, ok, withId } from "@/api/client";
import { t } from "@/i18n";
import { modifier, useShortcut } from "@/lib/keys";
import { Button } from "@/ui/Button";
import { Keys } from "@/ui/Feedback";
import { controlClass, Form } from "@/ui/Field";
import { useChat, useLiveChat } from "./live";
import { coverage } from "./turn/ArgumentForm";
import { AskedCall, askAbout } from "./turn/AskedCall";

type Approval = Api["Approval"];

interface Note {
  /** Absent until the person asks for the field. */
  note?: string;
  setNote: (note: string) => void;
}

interface Answering {
  note?: string;
  canGrant?: boolean;
  /** What the main button and its key answer. */
  usual?: Api["Decision"];
}

/** A card ignores answers this long, so that a click or key meant for something else cannot approve it. */
const ARMING_MS = 400;

export default function ApprovalCard() {
  const approvals = useChat((chat) => chat.approvals);
  // Fixed when they are opened, so that one which arrives later is not answered unseen.
  const [opened, setOpened] = useState<string[]>([]);
  // Kept here, so that it outlasts a switch between one card and all.
  const [note, setNote] = useState<{ text: string; about: string[] }>();
  const noteFor = (shown: Approval[]): Note => {
    const about = shown.map(({ id }) => id);
    const text = note?.about.some((id) => about.includes(id)) ? note.text : undefined;
    return { note: text, setNote: (text) => setNote({ text, about }) };
  };
  const together = approvals.filter(({ id }) => opened.includes(id));
  if (together.length > 0) return <Together approvals={together} onBack={() => setOpened([])} {...noteFor(together)} />;
  const [first] = approvals;
  const showAll = approvals.length > 1 && (
    <Button size="sm" onClick={() => setOpened(approvals.map(({ id }) => id))}>
      {t("chat.showAll", { count: approvals.length })}
    </Button>
  );
  return first && <Single key={first.id} approval={first} aside={showAll} {...noteFor([first])} />;
}

/** Gives the props of a button that answers, and binds the keys that do the same. */
function useAnswer(approvals: Approval[], { note, canGrant, usual = "once" }: Answering = {}) {
  const live = useLiveChat();
  const [armed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);

  const answer = useMutation({
    mutationFn: async (decision: Api["Decision"]) => {
      for (const { id } of approvals)
        await ok(api.POST("/approvals/{id}", { ...withId(id), body: { decision, note } }));
    },
    onError: live.fetch,
  });
  const ready = armed && !answer.isPending && !answer.isSuccess;
  // Not from behind a dialog, which may hide the card, nor from a field with words in it.
  const byKey = (decision: Api["Decision"]) => () => {
    const focused = document.activeElement as HTMLInputElement | null;
    if (!focused?.closest("[role=dialog]") && (decision === "deny" || !focused?.value)) answer.mutate(decision);
  };
  useShortcut("enter", byKey(usual), ready);
  useShortcut("shift+enter", byKey("chat"), ready && !!canGrant);
  useShortcut(".", byKey("deny"), ready);
  return (decision: Api["Decision"]) => ({ "aria-disabled": !ready, onClick: () => ready && answer.mutate(decision) });
}

function Frame({ title, why, aside, children }: { title: string; why: string; aside: ReactNode; children: ReactNode }) {
  const heading = useId();
  return (
    <section
      aria-labelledby={heading}
      className="@container overflow-hidden rounded-2xl border border-warn-line bg-raised shadow-card motion-safe:animate-rise"
    >
      <div className="flex items-start gap-3 bg-warn-wash px-4 py-3">
        <Hand className="mt-[3px] text-warn" />
        <div role="alert" className="min-w-0 flex-1">
          <h2 id={heading} className="wrap-anywhere font-semibold">
            {title}
          </h2>
          <p className="text-sm text-soft">{why}</p>
        </div>
        {aside}
      </div>
      <div className="flex flex-col gap-3 p-3 sm:px-4">{children}</div>
    </section>
  );
}

const answersClass = "grid grid-cols-2 gap-2 max-sm:*:h-11 sm:flex sm:flex-wrap";

function Single({ approval, aside, note, setNote }: { approval: Approval; aside: ReactNode } & Note) {
  // An install is many requests, and usually not the last, so a chat is asked about packages once.
  const usual = approval.tool === "packages" && approval.scope != null ? "chat" : "once";
  const canGrant = approval.scope != null && usual === "once";
  const choice = useAnswer([approval], { note, canGrant, usual });
  const bySubagent = useChat(({ subagents }) =>
    subagents.some(({ parts }) => parts.some((part) => part.type === "tool" && part.call === approval.call)),
  );
  const why = t(`chat.reason_${approval.reason}`);
  const isFetch = approval.tool === "web_fetch";
  return (
    <Frame title={askAbout(approval)} why={bySubagent ? t("chat.bySubagent", { why }) : why} aside={aside}>
      <AskedCall approval={approval} className="max-h-[28dvh]" />
      <NoteField note={note} setNote={setNote} onSubmit={choice("deny").onClick} />
      <div className={answersClass}>
        <Button variant="primary" className="max-sm:order-last max-sm:col-span-2" {...choice(usual)}>
          {t(usual === "once" ? "chat.allowOnce" : "chat.allowInChat")}
          <Keys>{`${modifier} ↵`}</Keys>
        </Button>
        {canGrant && (
          <Button
            title={`${modifier} Shift ↵`}
            className={isFetch ? "max-w-full max-sm:order-1 max-sm:col-span-2" : "max-sm:order-1"}
            {...choice("chat")}
          >
            <span className="truncate">
              {t(isFetch ? "research.allowHost" : "chat.allowInChat", { host: approval.scope ?? "" })}
            </span>
          </Button>
        )}
        <Button className={canGrant && !isFetch ? undefined : "col-span-2"} {...choice("deny")}>
          {t("chat.deny")}
          <Keys>{`${modifier} .`}</Keys>
        </Button>
        <NoteButton note={note} setNote={setNote} />
      </div>
      {canGrant && approval.mcp && (
        <p className="wrap-anywhere text-faint text-sm">
          {coverage(approval)}{" "}
          <button type="button" className="underline hover:text-ink" {...choice("chat_any")}>
            {t("chat.allowAnyUse")}
          </button>
        </p>
      )}
    </Frame>
  );
}

function NoteField({ note, setNote, onSubmit }: Note & { onSubmit: () => void }) {
  return (
    note !== undefined && (
      <Form onSubmit={onSubmit}>
        <input
          // biome-ignore lint/a11y/noAutofocus: the person has just asked for this field
          autoFocus
          aria-label={t("chat.denyNote")}
          placeholder={t("chat.denyNote")}
          value={note}
          onChange={(event) => setNote(event.target.value)}
          className={`${controlClass} h-9`}
        />
      </Form>
    )
  );
}

function NoteButton({ note, setNote }: Note) {
  return (
    note === undefined && (
      <Button
        variant="ghost"
        icon={MessageSquareX}
        title={t("chat.denyWithNote")}
        className="px-2.5! max-sm:order-first max-sm:col-span-2 max-sm:h-7! sm:ml-auto"
        onClick={() => setNote("")}
      >
        <span className="sm:@max-2xl:sr-only">{t("chat.denyWithNote")}</span>
      </Button>
    )
  );
}

function Together({ approvals, onBack, note, setNote }: { approvals: Approval[]; onBack: () => void } & Note) {
  const choice = useAnswer(approvals, { note });
  const count = approvals.length;
  const back = (
    <Button size="sm" onClick={onBack}>
      {t("chat.oneByOne")}
    </Button>
  );
  return (
    <Frame title={t("chat.askAll", { count })} why={t("chat.askAllText")} aside={back}>
      <ol tabIndex={0} className="flex max-h-[44dvh] flex-col gap-4 overflow-y-auto -outline-offset-2">
        {approvals.map((approval, index) => (
          <li key={approval.id} className="flex flex-col gap-2">
            <p className="wrap-anywhere text-sm text-soft">
              <span className="font-medium text-ink">
                {index + 1}. {askAbout(approval)}
              </span>{" "}
              {approval.reason !== "command" && t(`chat.reason_${approval.reason}`)}
            </p>
            <AskedCall approval={approval} />
          </li>
        ))}
      </ol>
      <NoteField note={note} setNote={setNote} onSubmit={choice("deny").onClick} />
      <div className={answersClass}>
        <Button variant="primary" className="max-sm:order-last" {...choice("once")}>
          {t("chat.allowAll")}
          <Keys>{`${modifier} ↵`}</Keys>
        </Button>
        <Button {...choice("deny")}>
          {t("chat.denyAll")}
          <Keys>{`${modifier} .`}</Keys>
        </Button>
        <NoteButton note={note} setNote={setNote} />
      </div>
    </Frame>
  );
}
