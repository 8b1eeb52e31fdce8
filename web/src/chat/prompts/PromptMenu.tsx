import { useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { type RefObject, useEffect, useEffectEvent, useId, useState } from "react";
import { Link } from "wouter";
import { projectQuery } from "@/api/projects";
import { t } from "@/i18n";
import { itemClass } from "@/ui/Menu";
import { PROMPTS_PAGE, promptsQuery } from "./api";
import { usePrompt } from "./usePrompt";

interface PromptMenuProps {
  /** What follows the slash. */
  typed: string;
  project?: string | null;
  /** It keeps the focus, and its keys move through the menu. */
  field: RefObject<HTMLTextAreaElement | null>;
  onText: (text: string) => void;
}

const surface = "floating absolute bottom-full left-0 z-20 mb-2 w-full max-w-md p-1";

/** The person's saved prompts and the project's starters. With no match, the slash is just text. */
export default function PromptMenu({ typed, project, field, onText }: PromptMenuProps) {
  const saved = useQuery(promptsQuery).data;
  const starters = useQuery({ ...projectQuery(project ?? ""), enabled: !!project }).data?.setup.starters;
  // Someone else may have written a starter, so it is labelled, and never comes before the person's own.
  const all = [...(saved ?? []), ...(starters ?? [])];
  const [dismissed, setDismissed] = useState(false);
  const matches = dismissed ? [] : all.filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase()));
  const [moved, setMoved] = useState({ typed, to: 0 });
  const at = moved.typed === typed ? Math.min(moved.to, matches.length - 1) : 0;
  const { choose, dialog } = usePrompt(onText);
  const id = useId();
  const active = matches[at] && `${id}-${at}`;

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const current = matches[at];
    if (!current || event.isComposing || event.keyCode === 229 || event.shiftKey) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setMoved({ typed, to: (at + step + matches.length) % matches.length });
    else if (event.key === "Enter" || event.key === "Tab") choose(current);
    else if (event.key === "Escape") setDismissed(true);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
  useEffect(() => {
    const element = field.current;
    if (!element || !active) return;
    document.getElementById(active)?.scrollIntoView({ block: "nearest" });
    element.addEventListener("keydown", onKey);
    element.setAttribute("aria-controls", id);
    element.setAttribute("aria-activedescendant", active);
    return () => {
      element.removeEventListener("keydown", onKey);
      for (const name of ["aria-controls", "aria-activedescendant"]) element.removeAttribute(name);
    };
  }, [field, active, id]);

  if (dialog) return dialog;
  if (saved && all.length === 0 && typed === "") {
    return (
      <div className={surface}>
        <Link href={PROMPTS_PAGE} className={`${itemClass} text-soft hover:bg-active`}>
          {t("prompts.manage")}
        </Link>
      </div>
    );
  }
  if (!active) return null;
  return (
    <div
      id={id}
      role="listbox"
      aria-label={t("prompts.title")}
      tabIndex={-1}
      className={`${surface} max-h-[min(16rem,28dvh)] overflow-y-auto`}
    >
      {matches.map((prompt, index) => (
        // biome-ignore lint/a11y/useKeyWithClickEvents: the composer keeps the focus, and takes the keys
        <div
          key={index}
          id={`${id}-${index}`}
          role="option"
          tabIndex={-1}
          aria-selected={index === at}
          onClick={() => choose(prompt)}
          className={clsx(itemClass, index === at ? "bg-active" : "hover:bg-hover")}
        >
          <span className="max-w-[60%] shrink-0 truncate font-medium">{prompt.name}</span>
          {starters?.includes(prompt) && <span className="shrink-0 text-faint text-xs">{t("prompts.ofProject")}</span>}
          <span className="truncate text-sm text-soft">{prompt.text.slice(0, 100)}</span>
        </div>
      ))}
    </div>
  );
}
