import { useQuery } from "@tanstack/react-query";
import { ArrowLeft, Download, X } from "lucide-react";
import { lazy, useState } from "react";
import { t } from "@/i18n";
import { baseName } from "@/lib/paths";
import { Boundary } from "@/ui/Boundary";
import { buttonClass, IconButton } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Empty, Loaded } from "@/ui/Feedback";
import { Segmented } from "@/ui/Segmented";
import { downloadUrl, fileUrl, stateQuery, versionQuery } from "./api";
import { DownloadLink } from "./FileCard";
import { iconOf, kindOf } from "./kinds";
import { closePane, openPane } from "./pane";
import { Pdf } from "./preview/Pdf";
import { hasPreview, TextFile } from "./preview/TextFile";
import { WorkspaceImage } from "./WorkspaceImage";

const OfficePreview = lazy(() => import("./documents/OfficePreview"));

export interface FileProps {
  chat: string;
  path: string;
}

/** The newest checkpoint that the chat's events have told of. */
type Latest = { latest: number };

export function FileView({ chat, path, latest }: FileProps & Latest) {
  const [mode, setMode] = useState<"preview" | "edit">(hasPreview(path) ? "preview" : "edit");
  return (
    <>
      <div className="flex h-13 shrink-0 items-center gap-0.5 border-b px-3">
        <IconButton icon={ArrowLeft} label={t("workspace.allFiles")} onClick={() => openPane(chat)} />
        <h2 title={path} className="mx-1.5 min-w-0 flex-1 truncate font-medium">
          <Exact>{baseName(path)}</Exact>
        </h2>
        {hasPreview(path) && (
          <Segmented
            label={t("workspace.view")}
            value={mode}
            onChange={setMode}
            options={{ preview: t("workspace.preview"), edit: t("ui.edit") }}
          />
        )}
        <DownloadLink chat={chat} path={path} />
        <IconButton icon={X} label={t("workspace.close")} onClick={closePane} />
      </div>
      <Boundary>
        <Content chat={chat} path={path} latest={latest} editing={mode === "edit"} />
      </Boundary>
    </>
  );
}

function Content({ editing, latest, ...file }: FileProps & Latest & { editing: boolean }) {
  const otherwise = (cause: string) => <NoPreview {...file} cause={cause} />;
  switch (kindOf(file.path)) {
    case "image":
      return <Picture {...file} latest={latest} />;
    case "pdf":
      if (!navigator.pdfViewerEnabled) return <OfficePreview {...file} otherwise={otherwise} />;
      return <PdfFile {...file} />;
    case "sheet":
    case "document":
      return <OfficePreview {...file} otherwise={otherwise} />;
    case "archive":
      return <NoPreview {...file} />;
    default:
      return <TextFile {...file} editing={editing} otherwise={otherwise} />;
  }
}

function PdfFile({ chat, path }: FileProps) {
  const version = useQuery(versionQuery(chat, path));
  if (version.isPending) return null;
  return <Pdf url={fileUrl(chat, path)} title={path} queryKey={["pdf", chat, path, version.data]} />;
}

function Picture({ chat, path, latest }: FileProps & Latest) {
  // Either can be ahead: `latest` follows the model's steps, and the query the person's own uploads.
  return (
    <Loaded query={useQuery(stateQuery(chat))}>
      {({ checkpoint }) => (
        <div className="flex min-h-0 flex-1 items-center justify-center bg-sunken p-4">
          <WorkspaceImage
            chat={chat}
            path={path}
            alt={path}
            checkpoint={Math.max(checkpoint, latest)}
            className="max-h-full rounded-md bg-paper shadow-card"
          />
        </div>
      )}
    </Loaded>
  );
}

function NoPreview({ chat, path, cause }: FileProps & { cause?: string }) {
  return (
    <Empty icon={iconOf(path)} title={t("workspace.noPreview")} text={cause}>
      <a href={downloadUrl(chat, path)} download={baseName(path)} className={buttonClass()}>
        <Download />
        {t("ui.download")}
      </a>
    </Empty>
  );
}
