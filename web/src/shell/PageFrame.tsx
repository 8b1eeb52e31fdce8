import { Link } from "wouter";
import { t } from "@/i18n";
import { Boundary } from "@/ui/Boundary";
import { Sheet } from "@/ui/Sheet";
import type { Page, Screen } from "./pages";

/** A page of settings: its title, its tabs and the screen on show. */
export function PageFrame({ page, screen }: { page: Page; screen: Screen }) {
  const tabbed = page.screens.length > 1;
  return (
    <Sheet title={t(page.title)}>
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
    </Sheet>
  );
}
