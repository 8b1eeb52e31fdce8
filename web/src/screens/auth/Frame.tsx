import clsx from "clsx";
import type { ReactNode } from "react";
import { useSite } from "@/api/session";
import { LanguageSelect } from "@/screens/settings/LanguageSelect";
import { Logo } from "@/ui/Logo";

interface FrameProps {
  title: string;
  text?: string;
  /** Goes between the logo and the title. */
  progress?: ReactNode;
  children: ReactNode;
}

/** The page around the screens that come before the app. */
export function Frame({ title, text, progress, children }: FrameProps) {
  return (
    <main className="relative flex flex-1 flex-col items-center overflow-y-auto px-5">
      <div
        className={clsx(
          "flex w-full flex-1 flex-col gap-6 py-10",
          progress ? "max-w-lg sm:pt-[9dvh]" : "max-w-86 justify-center",
        )}
      >
        <div className="flex items-center justify-between">
          <Logo src={useSite().logo} size={36} />
          <LanguageSelect />
        </div>
        {progress}
        <div>
          <h1 className="font-semibold text-[1.375rem] leading-tight tracking-[-0.02em]">{title}</h1>
          {text && <p className="mt-1.5 text-soft">{text}</p>}
        </div>
        {children}
      </div>
    </main>
  );
}
