import { FileText } from "lucide-react";
import { lazy, type ReactNode, Suspense, use, useMemo, useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { baseName, type CitedPlace, citedPlace, parentOf } from "@/lib/paths";
import { CitingContext } from "@/markdown/Links";
import { Fold } from "@/ui/Fold";
import { textOf } from "../fold";
import { useChat } from "../live";

const PassageDialog = lazy(() => import("./PassageDialog"));

type Citation = Api["Citation"];

const citationsOf = (parts: Api["Part"][]) =>
  parts.flatMap((part) => (part.type === "tool" ? (part.result?.citations ?? []) : []));

/** Lets the links and cards within it open the passages that they cite. */
export function Citing({ message, children }: { message: Api["Message"]; children: ReactNode }) {
  const [place, setPlace] = useState<CitedPlace>();
  const present = useChat((state) => state.options.project);
  // The chat may since have moved to another project.
  const project = citationsOf(message.parts)[0]?.project ?? present;
  const open = useMemo(() => (project ? setPlace : undefined), [project]);
  return (
    <CitingContext value={open}>
      {children}
      {place && project && (
        <Suspense>
          <PassageDialog project={project} place={place} citedAt={message.created_at} go={setPlace} />
        </Suspense>
      )}
    </CitingContext>
  );
}

/** The passages behind a reply. They come from the tools' results, so a model cannot invent one. */
export function Citations({ parts }: { parts: Api["Part"][] }) {
  const linked = [...textOf(parts).matchAll(/\]\(<?(\/project\/[^)>]+)/g)].map(([, href]) => citedPlace(href ?? ""));
  const read = citationsOf(parts.filter((part) => part.type === "tool" && part.tool === "project_read"));
  const all = [...new Map(citationsOf(parts).map((it) => [`${it.part} ${it.document}`, it])).values()];
  const isUsed = ({ document, part, page }: Citation) =>
    [...linked, ...read].some((it) => it?.document === document && (it.part ? it.part === part : it.page === page));
  const [used, others] = [all.filter(isUsed), all.filter((it) => !isUsed(it))];
  if (all.length === 0) return null;
  return (
    <section aria-label={t("turn.passages")} className="flex flex-col gap-1">
      {used.length > 0 && <Cards citations={used} />}
      {others.length > 0 && (
        <Fold summary={<span className="text-sm">{t("turn.passagesFound", { count: others.length })}</span>}>
          <Cards citations={others} />
        </Fold>
      )}
    </section>
  );
}

function Cards({ citations }: { citations: Citation[] }) {
  const open = use(CitingContext);
  return (
    <ul className="grid gap-2 sm:grid-cols-2">
      {citations.map(({ document, part, page }) => (
        <li key={`${part} ${document}`} className="min-w-0">
          <button
            type="button"
            title={document}
            disabled={!open}
            onClick={() => open?.({ document, part })}
            className="card flex w-full items-center gap-2.5 px-3 py-2 text-left text-sm enabled:hover:bg-sunken"
          >
            <FileText className="text-faint" />
            <span className="min-w-0">
              <span className="block truncate font-medium">{baseName(document)}</span>
              <span className="block truncate text-faint text-xs">
                {[page ? t("turn.page", { page }) : t("turn.passage", { part }), parentOf(document)]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </span>
          </button>
        </li>
      ))}
    </ul>
  );
}
