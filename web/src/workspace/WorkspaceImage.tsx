import { useQuery } from "@tanstack/react-query";
import { ImageOff } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { t } from "@/i18n";
import { svgAddress } from "@/lib/svg";
import { type LinkedFiles, LinkedFilesContext } from "@/markdown/Links";
import { fileUrl, readBlob } from "./api";
import { kindOf } from "./kinds";
import { openPane } from "./pane";

interface ImageProps {
  chat: string;
  path: string;
  alt: string;
  /** Shows the file as it was then, if that is still kept; otherwise as it is. */
  checkpoint?: number;
  className?: string;
}

export function WorkspaceImage({ chat, checkpoint, ...image }: ImageProps) {
  return <FileImage url={fileUrl(chat, image.path, checkpoint)} {...image} />;
}

export function FileImage({ url, path, alt, className }: Omit<ImageProps, "chat" | "checkpoint"> & { url: string }) {
  const [broken, setBroken] = useState<string>();

  // The panel serves SVG only as a download.
  const isSvg = kindOf(path) === "svg";
  const svg = useQuery({
    queryKey: ["svg", url],
    enabled: isSvg,
    queryFn: async () => svgAddress(await (await readBlob(url).catch(() => new Blob())).text()),
  });

  if (broken === url) {
    return (
      <span className="rounded-md bg-hover px-2 py-1 text-base text-soft">
        <ImageOff className="-mt-0.5 mr-1.5 inline" />
        {t("workspace.noImage", { path })}
      </span>
    );
  }
  const source = isSvg ? svg.data : url;
  return source && <img src={source} alt={alt || path} onError={() => setBroken(url)} className={className} />;
}

interface LinksProps {
  chat: string;
  folder?: string;
  checkpoint?: number;
  children: ReactNode;
}

/** Lets the Markdown within show this workspace's images and open its files. */
export function WorkspaceLinks({ chat, folder, checkpoint, children }: LinksProps) {
  const files = useMemo<LinkedFiles>(
    () => ({
      folder,
      open: (path) => openPane(chat, path, checkpoint),
      image: (path, alt) => (
        <button
          type="button"
          onClick={() => openPane(chat, path, checkpoint)}
          className="max-w-full rounded-xl text-left align-top"
        >
          <WorkspaceImage {...{ chat, path, alt, checkpoint }} className="max-h-[28rem] rounded-xl border bg-paper" />
        </button>
      ),
    }),
    [chat, folder, checkpoint],
  );
  return <LinkedFilesContext value={files}>{children}</LinkedFilesContext>;
}
