import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ZoomIn, ZoomOut } from "lucide-react";
import mermaid from "mermaid";
import { type ReactNode, useRef, useState } from "react";
import { t } from "@/i18n";
import { useDark } from "@/lib/preferences";
import { svgAddress } from "@/lib/svg";
import { CopyButton, IconButton } from "@/ui/Button";

/** A design token's colour in the theme on show. */
function token(name: string) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--color-${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

async function draw(source: string, dark: boolean) {
  const themeVariables = {
    darkMode: dark,
    background: token("page"),
    primaryColor: token("accent-wash"),
    primaryBorderColor: token("accent"),
    primaryTextColor: token("ink"),
    secondaryColor: token("warn-wash"),
    tertiaryColor: token("sunken"),
    textColor: token("ink"),
    lineColor: token("faint"),
    edgeLabelBackground: token("page"),
    fontSize: "14px",
  };
  // Charts need more colours than the app has.
  const plain = /^\s*(flowchart|graph|sequenceDiagram|stateDiagram|classDiagram|erDiagram)/.test(source);
  mermaid.initialize({
    securityLevel: "strict",
    ...(plain ? { theme: "base", themeVariables } : { theme: dark ? "dark" : "default", themeVariables: {} }),
  });
  const { svg } = await mermaid.render("diagram", source);
  return { address: svgAddress(svg), width: Number(/viewBox="\S+ \S+ (\S+)/.exec(svg)?.[1]) || undefined };
}

/** Shown as an image, in which nothing can run or load. */
export default function Diagram({ source, code }: { source: string; code: ReactNode }) {
  const dark = useDark();
  const { data, error } = useQuery({
    queryKey: ["diagram", source, dark],
    queryFn: () => draw(source, dark),
    staleTime: Number.POSITIVE_INFINITY,
    retry: false,
    placeholderData: keepPreviousData,
  });
  if (!data) {
    return (
      <>
        {code}
        {error && <p className="text-faint text-sm">{t("markdown.badDiagram", { cause: error.message })}</p>}
      </>
    );
  }
  return <Drawing {...data} source={source} />;
}

/** It shrinks this far to fit, at which its text is 11 px high. A wider one scrolls. */
const LEAST_SCALE = 0.8;
const ZOOM_STEP = 1.5;

function Drawing({ address, width = 600, source }: { address: string; width?: number; source: string }) {
  const image = useRef<HTMLImageElement>(null);
  const [zoomed, setZoomed] = useState<number>();
  const zoom = (factor: number) => () =>
    setZoomed(Math.min(Math.max((image.current?.width ?? width) * factor, width / 10), width * 4));
  return (
    <figure className="figure rounded-xl border">
      <div className="flex justify-end px-1 pt-1">
        <IconButton small data-repeats icon={ZoomOut} label={t("markdown.zoomOut")} onClick={zoom(1 / ZOOM_STEP)} />
        <IconButton small data-repeats icon={ZoomIn} label={t("markdown.zoomIn")} onClick={zoom(ZOOM_STEP)} />
        <CopyButton text={source} label={t("markdown.copySource")} />
      </div>
      <div className="overflow-x-auto px-4 pb-6 -outline-offset-2" tabIndex={0}>
        <img
          ref={image}
          src={address}
          alt={t("markdown.diagram")}
          style={{ width: zoomed ?? width, minWidth: zoomed ?? width * LEAST_SCALE }}
          className="mx-auto"
        />
      </div>
    </figure>
  );
}
