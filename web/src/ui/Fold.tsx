import clsx from "clsx";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

interface FoldProps {
  summary: ReactNode;
  /** Whether it is open, until the reader decides otherwise. */
  open?: boolean;
  /** The look of the line that opens it. */
  className?: string;
  children: ReactNode;
}

/** Its content is not rendered while it is shut. */
export function Fold({ summary, open: automatic = false, className, children }: FoldProps) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? automatic;
  return (
    <div className="min-w-0">
      <button
        type="button"
        data-fold
        aria-expanded={open}
        onClick={() => setChosen(!open)}
        className={clsx(
          "flex min-h-7 max-w-full items-center gap-2 rounded-md text-left -outline-offset-2",
          className ?? "text-faint hover:text-ink",
        )}
      >
        {summary}
        <ChevronRight className={clsx("size-3.5 text-faint transition-transform", open && "rotate-90")} />
      </button>
      {open && children}
    </div>
  );
}
