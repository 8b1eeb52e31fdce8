import { ImageOff } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import { t } from "@/i18n";
import { type CitedPlace, citedPlace, workspacePath } from "@/lib/paths";

/** How rendered Markdown reaches the workspace that its relative links name. */
export interface LinkedFiles {
  folder?: string;
  open: (path: string) => void;
  image: (path: string, alt: string) => ReactNode;
}

export const LinkedFilesContext = createContext<LinkedFiles | undefined>(undefined);

/** Opens a passage of a project's document. */
export const CitingContext = createContext<((place: CitedPlace) => void) | undefined>(undefined);

function outsideUrl(href: string) {
  const url = URL.canParse(href) ? new URL(href) : undefined;
  return url && ["http:", "https:", "mailto:"].includes(url.protocol) ? url : undefined;
}

export function Link({ href, text, children }: { href: string; text: string; children: ReactNode }) {
  const files = use(LinkedFilesContext);
  const path = workspacePath(href, files?.folder);
  const [cite, cited] = [use(CitingContext), citedPlace(href)];
  const open = cite && cited ? () => cite(cited) : files && path && (() => files.open(path));
  if (open) {
    return (
      <button type="button" className="link text-left" title={cited?.document ?? path} onClick={open}>
        {children}
      </button>
    );
  }
  const url = outsideUrl(href);
  if (!url) return children;
  const place = url.host || url.pathname;
  // The words of a link can lie, and a phone cannot hover.
  const selfEvident = [place, url.href, `${place}${url.pathname}`].includes(text) || (text === href && !url.username);
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer">
      <span className="link">{children}</span>
      {!selfEvident && <span className="text-[0.82em] text-faint"> ({place})</span>}
    </a>
  );
}

export function Image({ href, alt }: { href: string; alt: string }) {
  const files = use(LinkedFilesContext);
  const path = workspacePath(href, files?.folder);
  if (files && path) return files.image(path, alt);
  // Loading a remote image would send its address, and whatever the model put in it, to a stranger.
  return (
    <span className="inline-block rounded-md bg-hover px-2 py-1 text-base text-soft">
      <ImageOff className="-mt-0.5 mr-1.5 inline" />
      {t("markdown.remoteImage")}{" "}
      <Link href={href} text="">
        {alt || t("markdown.image")}
      </Link>
    </span>
  );
}
