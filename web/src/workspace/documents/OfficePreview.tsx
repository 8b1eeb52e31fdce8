import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { type Api, api, hasStatus, ok } from "@/api/client";
import { explained } from "@/api/waiting";
import { t } from "@/i18n";
import { Markdown } from "@/markdown/Markdown";
import { Callout, Loaded } from "@/ui/Feedback";
import { Segmented } from "@/ui/Segmented";
import { fileUrl, versionQuery } from "../api";
import type { FileProps } from "../FileView";
import { kindOf } from "../kinds";
import { Pdf } from "../preview/Pdf";
import { Workbook } from "./Workbook";

interface OfficePreviewProps extends FileProps {
  /** What to show if it cannot be read. */
  otherwise: (cause: string) => ReactNode;
}

/** Each preview starts a sandbox, so it is made anew only when this file changes, not any other. */
export default function OfficePreview({ chat, path, at, otherwise }: OfficePreviewProps) {
  const version = useQuery(versionQuery(chat, path, at));
  const key = ["preview", chat, path, version.data];
  const preview = useQuery({
    queryKey: key,
    queryFn: ({ signal }) =>
      ok(
        explained(
          api.GET("/chats/{id}/preview/{path}", {
            params: { path: { id: chat, path }, query: { checkpoint: at } },
            signal,
          }),
        ),
      ),
    enabled: !version.isPending,
    staleTime: Number.POSITIVE_INFINITY,
  });
  if (preview.error && hasStatus(preview.error, 400, 413)) return otherwise(preview.error.message);
  return (
    <Loaded query={preview}>
      {(contents) =>
        contents.type === "workbook" ? (
          <Workbook sheets={contents.sheets} />
        ) : (
          <Document {...contents} chat={chat} path={path} at={at} queryKey={[...key, "printed"]} />
        )
      }
    </Loaded>
  );
}

type DocumentProps = FileProps & Extract<Api["DocumentPreview"], { type: "text" }> & { queryKey: unknown[] };

function Document({ chat, path, at, text, cut, queryKey }: DocumentProps) {
  const [view, setView] = useState<"text" | "pages">("text");
  return (
    <>
      {view === "pages" ? (
        <Pdf url={fileUrl(chat, path, at).replace("/files/", "/printed/")} title={path} queryKey={queryKey} />
      ) : (
        <div className="min-h-0 flex-1 overflow-y-auto px-6 py-5 -outline-offset-2" tabIndex={0}>
          {!text.trim() && <p className="text-faint">{t("documents.empty")}</p>}
          {/* A PDF's text is not Markdown: its asterisks, dollar signs and columns are its own. */}
          {kindOf(path) === "pdf" ? (
            <pre className="wrap-anywhere whitespace-pre-wrap text-sm">{text}</pre>
          ) : (
            <Markdown text={text} />
          )}
          {cut && <Callout className="mt-4">{t("documents.cutText")}</Callout>}
        </div>
      )}
      {navigator.pdfViewerEnabled && (
        <div className="mt-auto flex h-12 shrink-0 items-center justify-center border-t">
          <Segmented
            label={t("workspace.view")}
            value={view}
            onChange={setView}
            options={{ text: t("documents.text"), pages: t("documents.pages") }}
          />
        </div>
      )}
    </>
  );
}
