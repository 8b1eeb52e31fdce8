import { Globe } from "lucide-react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Fold } from "@/ui/Fold";
import { textOf } from "../fold";
import { citedIn, comparable } from "./cited";

/** The pages behind a reply. They come from the tools' results, so a model cannot invent one. */
export function Sources({ parts }: { parts: Api["Part"][] }) {
  const cited = citedIn(textOf(parts));
  const [used, others] = [new Map<string, string>(), new Map<string, string>()];
  for (const part of parts) {
    if (part.type !== "tool") continue;
    for (const { url, title, read } of part.result?.sources ?? []) {
      const list = part.tool === "web_fetch" || read || cited.has(comparable(url)) ? used : others;
      list.set(url, title || list.get(url) || others.get(url) || "");
    }
  }
  for (const url of used.keys()) others.delete(url);
  if (used.size + others.size === 0) return null;
  return (
    <section aria-label={t("research.sources")} className="flex flex-col gap-1">
      {used.size > 0 && <Cards sources={used} />}
      {others.size > 0 && (
        <Fold summary={<span className="text-sm">{t("research.alsoFound", { count: others.size })}</span>}>
          <Cards sources={others} />
        </Fold>
      )}
    </section>
  );
}

// No site's icon is shown: loading it would tell that site who is reading.
function Cards({ sources }: { sources: Map<string, string> }) {
  return (
    <ul className="grid gap-2 sm:grid-cols-2">
      {[...sources].map(([url, title]) => {
        const { host, pathname } = new URL(url);
        return (
          <li key={url} className="min-w-0">
            <a
              href={url}
              title={url}
              target="_blank"
              rel="noopener noreferrer"
              className="card flex items-center gap-2.5 px-3 py-2 text-sm hover:bg-sunken"
            >
              <Globe className="text-faint" />
              <span className="min-w-0">
                <span className="block truncate font-medium">{title || `${host}${pathname}`}</span>
                <span className="wrap-anywhere block text-faint text-xs">{host}</span>
              </span>
            </a>
          </li>
        );
      })}
    </ul>
  );
}
