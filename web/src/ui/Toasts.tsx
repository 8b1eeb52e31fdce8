import { X } from "lucide-react";
import { useEffect, useState } from "react";
import { createPortal } from "react-dom";
import { create } from "zustand";
import { t } from "@/i18n";
import { Button, IconButton } from "./Button";
import { tones } from "./Feedback";

interface Toast {
  title: string;
  tone: "good" | "bad" | "neutral";
  action?: { label: string; run: () => void };
}

const MAX_TOASTS = 3;
const BRIEF_MS = 4000;
const LONG_MS = 10_000;

const useToasts = create<{ toasts: Toast[] }>(() => ({ toasts: [] }));
const without = (title: string) => useToasts.getState().toasts.filter((other) => other.title !== title);
const show = (added: Toast) => useToasts.setState({ toasts: [...without(added.title), added].slice(-MAX_TOASTS) });
const dismiss = (title: string) => useToasts.setState({ toasts: without(title) });

export const toast = (title: string, action?: Toast["action"]) => show({ title, action, tone: "good" });
export const toastError = (error: Error) => show({ title: error.message, tone: "bad" });

const withoutWait = () => useToasts.getState().toasts.filter(({ tone }) => tone !== "neutral");
export const dismissWait = () => useToasts.setState({ toasts: withoutWait() });
/** Replaces the last of its kind. */
export const toastWait = (title: string) =>
  useToasts.setState({ toasts: [...withoutWait(), { title, tone: "neutral" }] });

/** Outside the app's root, so that it lies above dialogs and stays usable while one is open. */
export function Toasts() {
  return createPortal(
    <section
      aria-live="polite"
      aria-label={t("ui.notifications")}
      className="pointer-events-none fixed inset-x-3 top-14 z-50 md:top-2 flex flex-col items-center gap-2"
    >
      {useToasts().toasts.map((item) => (
        <Item key={item.title} item={item} />
      ))}
    </section>,
    document.body,
  );
}

function Item({ item }: { item: Toast }) {
  const { title, tone, action } = item;
  const [held, setHeld] = useState(false);
  useEffect(() => {
    if (held) return;
    const timer = setTimeout(() => dismiss(item.title), item.action || item.tone === "bad" ? LONG_MS : BRIEF_MS);
    return () => clearTimeout(timer);
  }, [item, held]);
  const { icon: Icon, text } = tones[tone];
  const [hold, release] = [() => setHeld(true), () => setHeld(false)];
  const act = () => {
    dismiss(title);
    action?.run();
  };
  return (
    <div
      role="status"
      onPointerEnter={hold}
      onPointerLeave={release}
      onFocus={hold}
      onBlur={release}
      className="floating pointer-events-auto flex max-w-lg items-center gap-2.5 py-1.5 pr-1.5 pl-3.5 motion-safe:animate-rise"
    >
      <Icon className={text} />
      <p className="wrap-anywhere">{title}</p>
      {action && (
        <Button size="sm" onClick={act}>
          {action.label}
        </Button>
      )}
      <IconButton small icon={X} label={t("ui.dismiss")} onClick={() => dismiss(title)} />
    </div>
  );
}
