import { Dialog as Base } from "@base-ui/react/dialog";
import clsx from "clsx";
import { X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { t } from "@/i18n";
import { Button, IconButton } from "./Button";
import { Callout } from "./Feedback";

interface OverlayProps {
  onClose: () => void;
  /** Keeps a stray click outside from discarding what was typed. */
  sticky?: boolean;
  label?: string;
  className: string;
  children: ReactNode;
}

/** A modal surface of any shape. It is open while it is rendered. */
export function Overlay({ onClose, sticky, label, className, children }: OverlayProps) {
  return (
    <Base.Root open onOpenChange={(open) => open || onClose()} disablePointerDismissal={sticky}>
      <Base.Portal>
        <Base.Backdrop forceRender className="fixed inset-0 z-30 bg-scrim" />
        <Base.Popup aria-label={label} className={clsx("fixed z-30 outline-none", className)}>
          {children}
        </Base.Popup>
      </Base.Portal>
    </Base.Root>
  );
}

const widths = { sm: "max-w-md", md: "max-w-xl", lg: "max-w-4xl" };

interface DialogProps {
  title: string;
  description?: ReactNode;
  width?: keyof typeof widths;
  sticky?: boolean;
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, description, width = "sm", sticky, onClose, children }: DialogProps) {
  // Escape is also pressed to leave a menu or a suggestion, so it asks before it discards what was typed.
  const [typed, setTyped] = useState(false);
  const [asking, setAsking] = useState(false);
  return (
    <Overlay
      onClose={sticky && typed ? () => setAsking(!asking) : onClose}
      sticky={sticky}
      className={clsx(
        "floating inset-x-2 bottom-2 mx-auto flex max-h-[92dvh] flex-col motion-safe:animate-rise",
        "sm:top-[9dvh] sm:bottom-auto sm:max-h-[84dvh]",
        widths[width],
      )}
    >
      <div className="px-5 pt-5 pb-3">
        <Base.Title className="wrap-anywhere pr-9 font-semibold text-[1rem] tracking-tight">{title}</Base.Title>
        {description && <Base.Description className="wrap-anywhere mt-1 text-soft">{description}</Base.Description>}
      </div>
      {asking && (
        <Callout
          tone="warn"
          className="mx-5 mb-3"
          action={
            <div className="flex gap-2">
              <Button size="sm" onClick={() => setAsking(false)}>
                {t("ui.keepEditing")}
              </Button>
              <Button size="sm" variant="danger" onClick={onClose}>
                {t("ui.discard")}
              </Button>
            </div>
          }
        >
          {t("ui.discardTitle")}
        </Callout>
      )}
      <div className="min-h-0 overflow-y-auto px-5 pt-1 pb-5" onChange={() => setTyped(true)}>
        {children}
      </div>
      <IconButton icon={X} label={t("ui.close")} onClick={onClose} className="absolute top-3.5 right-3.5" />
    </Overlay>
  );
}

export function DialogActions({ children }: { children: ReactNode }) {
  return <div className="flex flex-wrap justify-end gap-2 pt-1">{children}</div>;
}
