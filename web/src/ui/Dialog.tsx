import { Dialog as Base } from "@base-ui/react/dialog";
import clsx from "clsx";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { IconButton } from "./Button";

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
  return (
    <Overlay
      onClose={onClose}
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
      <div className="min-h-0 overflow-y-auto px-5 pt-1 pb-5">{children}</div>
      <IconButton icon={X} label={t("ui.close")} onClick={onClose} className="absolute top-3.5 right-3.5" />
    </Overlay>
  );
}

export function DialogActions({ children }: { children: ReactNode }) {
  return <div className="flex flex-wrap justify-end gap-2 pt-1">{children}</div>;
}
