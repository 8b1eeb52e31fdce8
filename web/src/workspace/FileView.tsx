import { useQuery } from "@tanstack/react-query";
import { ArrowLeft, Download, X } from "lucide-react";
import { useEffect, useState } from "react";
import { t } from "@/i18n";
import { baseName } from "@/lib/paths";
import { Boundary } from "@/ui/Boundary";
import { buttonClass, IconButton } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Empty, Loaded } from "@/ui/Feedback";
import { Segmented } from "@/ui/Segmented";
import { downloadUrl, fileUrl, readBlob, stateQuery } from "./api";
import { DownloadLink } from "./FileCard";
import { iconOf, kindOf } from "./kinds";
import { closePane, openPane } from "./pane";
import { hasPreview, TextFile } from "./preview/TextFile";
import { WorkspaceImage } from "./WorkspaceImage";

export interface FileProps {
  chat: string;
  path: string;
}

export function FileView({ chat, path }: FileProps) {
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
        <Content chat={chat} path={path} editing={mode === "edit"} />
      </Boundary>
    </>
  );
}

function Content({ editing, ...file }: FileProps & { editing: boolean }) {
  switch (kindOf(file.path)) {
    case "image":
      return <Picture {...file} />;
    case "pdf":
      return navigator.pdfViewerEnabled ? <Pdf {...file} /> : <NoPreview {...file} />;
    case "archive":
    case "sheet":
    case "document":
      return <NoPreview {...file} />;
    default:
      return <TextFile {...file} editing={editing} otherwise={(cause) => <NoPreview {...file} cause={cause} />} />;
  }
}

function Picture({ chat, path }: FileProps) {
  return (
    <Loaded query={useQuery(stateQuery(chat))}>
      {({ checkpoint }) => (
        <div className="flex min-h-0 flex-1 items-center justify-center bg-sunken p-4">
          <WorkspaceImage
            chat={chat}
            path={path}
            alt={path}
            checkpoint={checkpoint}
            className="max-h-full rounded-md bg-paper shadow-card"
          />
        </div>
      )}
    </Loaded>
  );
}

function Pdf({ chat, path }: FileProps) {
  const query = useQuery({
    queryKey: ["files", chat, "pdf", path],
    // The type is ours, so whatever the bytes are, only the browser's PDF viewer gets them.
    queryFn: async () => new Blob([await readBlob(fileUrl(chat, path))], { type: "application/pdf" }),
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  const [address, setAddress] = useState<string>();
  useEffect(() => {
    if (!query.data) return;
    const url = URL.createObjectURL(query.data);
    setAddress(url);
    return () => URL.revokeObjectURL(url);
  }, [query.data]);
  return (
    <Loaded query={query}>
      {() => address && <iframe src={`${address}#navpanes=0`} title={path} className="flex-1" />}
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
