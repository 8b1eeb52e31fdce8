import { useQuery } from "@tanstack/react-query";
import DOMPurify from "dompurify";
import { Play, ShieldCheck, Square } from "lucide-react";
import { useState } from "react";
import { API_ROOT } from "@/api/client";
import { t } from "@/i18n";
import { parentOf, workspacePath } from "@/lib/paths";
import { svgAddress } from "@/lib/svg";
import { Button } from "@/ui/Button";
import { Loaded } from "@/ui/Feedback";
import { fileUrl, readBlob } from "../api";
import type { FileProps } from "../FileView";
import { kindOf } from "../kinds";

const MAX_LINKED_FILES = 100;
const NO_REQUESTS = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline' data:; img-src data:; font-src data:">`;

function dataAddress(blob: Blob) {
  return new Promise<string>((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.readAsDataURL(blob);
  });
}

/** The frame can load nothing, so the images, styles and scripts that lie beside the page are put into it. */
async function selfContained(chat: string, path: string, text: string, at?: number) {
  const page = new DOMParser().parseFromString(text, "text/html");
  const linked = [...page.querySelectorAll("img[src], script[src], link[rel=stylesheet]")];
  for (const element of linked.slice(0, MAX_LINKED_FILES)) {
    const target = workspacePath(element.getAttribute("src") ?? element.getAttribute("href") ?? "", parentOf(path));
    const blob = target && (await readBlob(fileUrl(chat, target, at)).catch(() => undefined));
    if (!blob) {
      if (!element.getAttribute("src")?.startsWith("data:")) element.removeAttribute("src");
    } else if (element.localName === "link") {
      element.replaceWith(Object.assign(page.createElement("style"), { textContent: await blob.text() }));
    } else if (element.localName === "script") {
      element.setAttribute("src", await dataAddress(new Blob([blob], { type: "text/javascript;charset=utf-8" })));
    } else {
      element.setAttribute("src", kindOf(target) === "svg" ? svgAddress(await blob.text()) : await dataAddress(blob));
    }
  }
  // No policy stops these from opening a connection or leaving the page.
  for (const element of page.querySelectorAll("link, meta[http-equiv], base")) element.remove();
  for (const link of page.querySelectorAll("a:not([href^='#']), area")) link.removeAttribute("href");
  return { html: page.documentElement.outerHTML, scripted: page.querySelector("script, [onclick], [onload]") !== null };
}

export default function HtmlPreview({ chat, path, at, text }: FileProps & { text: string }) {
  // Consent covers this text only: a page that changes has to be started again.
  const [started, setStarted] = useState<string>();
  const query = useQuery({
    queryKey: ["files", chat, "page", path, at, text],
    queryFn: () => selfContained(chat, path, text, at),
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {({ html, scripted }) => {
        const running = started === html;
        return (
          <>
            {running ? (
              <iframe
                key="running"
                title={path}
                sandbox="allow-scripts"
                src={`${API_ROOT}/preview-frame`}
                onLoad={(event) => event.currentTarget.contentWindow?.postMessage(`<!doctype html>${html}`, "*")}
                className="flex-1 bg-paper scheme-light"
              />
            ) : (
              <iframe
                title={path}
                sandbox=""
                srcDoc={`<!doctype html>${NO_REQUESTS}${DOMPurify.sanitize(html, { WHOLE_DOCUMENT: true, ALLOWED_URI_REGEXP: /^(?!\s*(https?:)?[/\\]{2})(?![a-z][a-z\d+.-]*:)/i })}`}
                className="flex-1 bg-paper scheme-light"
              />
            )}
            <div className="flex min-h-12 shrink-0 items-center gap-2 border-t py-1.5 pr-3 pl-4 text-faint text-xs">
              <ShieldCheck />
              <span className="flex-1">{t(running ? "workspace.scriptsOn" : "workspace.isolated")}</span>
              {scripted && (
                <Button size="sm" icon={running ? Square : Play} onClick={() => setStarted(running ? undefined : html)}>
                  {t(running ? "workspace.stopScripts" : "workspace.runScripts")}
                </Button>
              )}
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
