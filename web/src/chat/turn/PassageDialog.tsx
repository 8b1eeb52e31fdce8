import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, Download } from "lucide-react";
import { hasStatus } from "@/api/client";
import { documentUrl, passageQuery } from "@/api/projects";
import { t } from "@/i18n";
import type { CitedPlace } from "@/lib/paths";
import { buttonClass, IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Callout, Loaded } from "@/ui/Feedback";

interface Props {
  project: string;
  place: CitedPlace;
  citedAt: number;
  go: (place?: CitedPlace) => void;
}

export default function PassageDialog({ project, place, citedAt, go }: Props) {
  const query = useQuery({ ...passageQuery(project, place), placeholderData: keepPreviousData });
  const { part, parts, page } = query.data ?? {};
  const where = [page && t("turn.page", { page }), part && parts && t("turn.passageOf", { part, parts })];
  return (
    <Dialog title={place.document} description={where.filter(Boolean).join(" · ")} width="md" onClose={() => go()}>
      {hasStatus(query.error, 404) ? (
        <Callout>{t("turn.passageGone")}</Callout>
      ) : (
        <Loaded query={query}>
          {({ document, part, parts, text, created_at }) => (
            <div className="flex flex-col gap-3">
              {created_at > citedAt && <Callout tone="warn">{t("turn.documentReplaced")}</Callout>}
              <blockquote dir="auto" className="card wrap-anywhere whitespace-pre-wrap px-4 py-3">
                {text.trim()}
              </blockquote>
              <div className="flex items-center gap-1">
                <IconButton
                  data-repeats
                  icon={ChevronLeft}
                  label={t("turn.previousPassage")}
                  disabled={part === 1}
                  onClick={() => go({ document, part: part - 1 })}
                />
                <IconButton
                  data-repeats
                  icon={ChevronRight}
                  label={t("turn.nextPassage")}
                  disabled={part === parts}
                  onClick={() => go({ document, part: part + 1 })}
                />
                <span className="flex-1" />
                <a href={documentUrl(project, document)} download className={buttonClass({})}>
                  <Download />
                  {t("turn.downloadDocument")}
                </a>
              </div>
            </div>
          )}
        </Loaded>
      )}
    </Dialog>
  );
}
