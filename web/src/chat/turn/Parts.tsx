import { ArrowRightLeft, type LucideIcon, RefreshCw, Shrink } from "lucide-react";
import { lazy, Suspense } from "react";
import type { Api } from "@/api/client";
import { fromServer, t } from "@/i18n";
import { formatDuration } from "@/i18n/format";
import { Markdown } from "@/markdown/Markdown";
import { Spinner } from "@/ui/Button";
import { Fold } from "@/ui/Fold";
import { useLiveChat } from "../live";
import { type Section, sections, showsInReply } from "./calls";
import { Steps } from "./Steps";
import { useSilence } from "./useSilence";

/** A shorter pause is only the model drawing breath. */
const LONG_SILENCE_MS = 5000;

const NoteChange = lazy(() => import("../memory/NoteChange"));
const Shown = lazy(() => import("./Shown"));

/** The body of a reply, in the order in which it happened. */
export function Parts({ message }: { message: Api["Message"] }) {
  const running = message.status === "running";
  const all = sections(message.parts);
  const silence = useSilence(message);
  const isLong = silence >= LONG_SILENCE_MS;
  const waiting = isLong || (running && [undefined, "summary"].includes(all.at(-1)?.type));
  return (
    <>
      {all.map((section, index) => (
        <Part key={index} section={section} live={running && index === all.length - 1} />
      ))}
      {waiting && <Note live text={t("turn.waiting")} time={isLong ? formatDuration(silence) : undefined} />}
    </>
  );
}

function Part({ section, live }: { section: Section; live: boolean }) {
  switch (section.type) {
    case "text":
      return <Markdown text={section.text} live={live} />;
    case "steps":
      return (
        <>
          <Steps steps={section.steps} live={live} />
          {section.steps.map(
            (step) =>
              step.type === "tool" &&
              showsInReply(step.tool) &&
              step.result && (
                <Suspense key={step.call}>
                  <Shown result={step.result} />
                </Suspense>
              ),
          )}
          {section.steps.map(
            (step) =>
              step.type === "tool" &&
              step.result?.note && (
                <Suspense key={step.call}>
                  <NoteChange text={step.result.note} was={step.result.note_was} />
                </Suspense>
              ),
          )}
        </>
      );
    case "image":
      return <MadeImage id={section.id} />;
    case "retrying": {
      const isDue = live && section.wait_ms > 0;
      const values = { cause: fromServer(section.cause), wait: formatDuration(section.wait_ms) };
      return <Note icon={RefreshCw} live={live} text={t(isDue ? "turn.retrying" : "turn.retried", values)} />;
    }
    case "falling_back":
      return (
        <Note
          icon={ArrowRightLeft}
          live={live}
          text={t("turn.fellBack", { cause: fromServer(section.cause), model: section.model })}
        />
      );
    case "compacting":
      return live && <Note live text={t("turn.compacting")} />;
    case "summary":
      return (
        <Fold
          summary={
            <>
              <Shrink />
              {t("turn.compacted")}
            </>
          }
        >
          <div className="my-1 ml-2 border-l py-1 pl-4 text-soft *:text-base">
            <Markdown text={section.text} />
          </div>
        </Fold>
      );
    default:
      return null;
  }
}

function MadeImage({ id }: { id: string }) {
  const source = useLiveChat().imageUrl(id);
  return (
    <a href={source} download="image" className="self-start">
      <img src={source} alt={t("markdown.image")} className="max-h-96 max-w-full rounded-lg border" />
    </a>
  );
}

function Note({ icon: Icon, live, text, time }: { icon?: LucideIcon; live: boolean; text: string; time?: string }) {
  return (
    <p role="status" className="wrap-anywhere flex gap-2 py-[3px] text-faint">
      {live || !Icon ? <Spinner className="mt-[3px]" /> : <Icon className="mt-[3px]" />}
      {text}
      {/* Hidden from screen readers, which would announce every second. */}
      {time && (
        <span aria-hidden className="tabular-nums">
          {time}
        </span>
      )}
    </p>
  );
}
