import { useQuery } from "@tanstack/react-query";
import { ArrowLeft, Download, History, X } from "lucide-react";
import { lazy, useState } from "react";
import { t } from "@/i18n";
import { baseName } from "@/lib/paths";
import { Boundary } from "@/ui/Boundary";
import { Button, buttonClass, IconButton } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Callout, Empty, Loaded } from "@/ui/Feedback";
import { Segmented } from "@/ui/Segmented";
import { ageQuery, downloadUrl, fileUrl, stateQuery, versionQuery } from "./api";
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
  /** The checkpoint to show it at; as it is, if absent. */
  at?: number;
}

/** The newest checkpoint that the chat's events have told of. */
type Latest = { latest: number };

/** A file that a message refers to is shown as it was then, and can be edited only if it is still so. */
export function FileView({ chat, path, at: asked, latest }: FileProps & Latest) {
  const age = useQuery({ ...ageQuery(chat, path, asked ?? 0), enabled: asked !== undefined });
  const at = age.data === "changed" || age.data === "deleted" ? asked : undefined;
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
            options={{ preview: t("workspace.preview"), edit: t(at ? "workspace.source" : "ui.edit") }}
          />
        )}
        <DownloadLink chat={chat} path={path} at={at} />
        <IconButton icon={X} label={t("workspace.close")} onClick={closePane} />
      </div>
      {age.data && age.data !== "current" && (
        <Callout
          className="m-3"
          icon={History}
          action={
            age.data === "changed" && (
              <Button size="sm" onClick={() => openPane(chat, path)}>
                {t("workspace.openCurrent")}
              </Button>
            )
          }
        >
          {t(`workspace.age_${age.data}`)}
        </Callout>
      )}
      <Boundary>
        {!age.isLoading && <Content chat={chat} path={path} at={at} latest={latest} editing={mode === "edit"} />}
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
    case "audio":
      // biome-ignore lint/a11y/useMediaCaption: a person's own file has none
      return <audio controls src={fileUrl(file.chat, file.path, file.at)} className="m-auto max-w-[90%]" />;
    case "archive":
      return <NoPreview {...file} />;
    default:
      return <TextFile {...file} editing={editing} otherwise={otherwise} />;
  }
}

function PdfFile({ chat, path, at }: FileProps) {
  const version = useQuery(versionQuery(chat, path, at));
  if (version.isPending) return null;
  return <Pdf url={fileUrl(chat, path, at)} title={path} queryKey={["pdf", chat, path, version.data]} />;
}

function Picture({ chat, path, at, latest }: FileProps & Latest) {
  // Either can be ahead: `latest` follows the model's steps, and the query the person's own uploads.
  return (
    <Loaded query={useQuery(stateQuery(chat))}>
      {({ checkpoint }) => (
        <div className="flex min-h-0 flex-1 items-center justify-center bg-sunken p-4">
          <WorkspaceImage
            chat={chat}
            path={path}
            alt={path}
            checkpoint={at ?? Math.max(checkpoint, latest)}
            className="max-h-full rounded-md bg-paper shadow-card"
          />
        </div>
      )}
    </Loaded>
  );
}

function NoPreview({ chat, path, at, cause }: FileProps & { cause?: string }) {
  return (
    <Empty icon={iconOf(path)} title={t("workspace.noPreview")} text={cause}>
      <a href={downloadUrl(chat, path, at)} download={baseName(path)} className={buttonClass()}>
        <Download />
        {t("ui.download")}
      </a>
    </Empty>
  );
}
