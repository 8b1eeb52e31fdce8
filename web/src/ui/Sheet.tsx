import type { ReactNode } from "react";
import { useWide } from "@/lib/preferences";
import { TopBar } from "./TopBar";

/** One scrolling column under a title. On a phone the title stays in the top bar. */
export function Sheet({ title, actions, children }: { title: string; actions?: ReactNode; children: ReactNode }) {
  const wide = useWide();
  return (
    <>
      {!wide && <TopBar title={title}>{actions}</TopBar>}
      <div className="relative min-h-0 flex-1 overflow-y-auto md:[scrollbar-gutter:stable]">
        {wide && <TopBar title={title} quiet />}
        <div className="mx-auto max-w-column px-4 pb-16 sm:px-8">
          {wide && (
            <div className="flex items-center gap-1 pt-1 pb-2">
              <h1 className="wrap-anywhere min-w-0 flex-1 font-semibold text-[1.375rem] leading-8 tracking-[-0.02em]">
                {title}
              </h1>
              {actions}
            </div>
          )}
          {children}
        </div>
      </div>
    </>
  );
}
