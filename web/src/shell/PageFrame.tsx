import { Link } from "wouter";
import { t } from "@/i18n";
import { useWide } from "@/lib/preferences";
import { Boundary } from "@/ui/Boundary";
import type { Page, Screen } from "./pages";
import { TopBar } from "./TopBar";

/** A page of settings: its title, its tabs and the screen on show. */
export function PageFrame({ page, screen }: { page: Page; screen: Screen }) {
  const wide = useWide();
  const tabbed = page.screens.length > 1;
  return (
    <>
      <TopBar title={t(page.title)} quiet={wide} />
      <div className="relative min-h-0 flex-1 overflow-y-auto sm:[scrollbar-gutter:stable_both-edges]">
        <div className="mx-auto max-w-column px-4 pb-16 sm:px-8">
          {wide && <h1 className="pt-3 pb-2 font-semibold text-[1.375rem] tracking-[-0.02em]">{t(page.title)}</h1>}
          {tabbed && (
            <nav aria-label={t(page.title)} className="mb-2 flex gap-6 border-b">
              {page.screens.map(({ path, title }) => (
                <Link
                  key={path}
                  href={path}
                  aria-current={path === screen.path ? "page" : undefined}
                  className="-mb-px whitespace-nowrap border-transparent border-b-2 py-2.5 font-medium text-faint hover:text-ink aria-[current]:border-accent aria-[current]:text-ink"
                >
                  {t(title)}
                </Link>
              ))}
            </nav>
          )}
          <div className="flex flex-col gap-9 pt-4">
            <Boundary key={screen.path}>
              <screen.component />
            </Boundary>
          </div>
        </div>
      </div>
    </>
  );
}
