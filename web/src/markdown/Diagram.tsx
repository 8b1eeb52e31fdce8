import { keepPreviousData, useQuery } from "@tanstack/react-query";
import mermaid from "mermaid";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { useDark } from "@/lib/preferences";
import { svgAddress } from "@/lib/svg";
import { CopyButton } from "@/ui/Button";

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
  return (
    <figure className="group relative figure rounded-xl border px-4 py-9">
      <img src={data.address} width={data.width} alt={t("markdown.diagram")} className="mx-auto" />
      <div className="on-hover absolute top-1.5 right-1.5">
        <CopyButton text={source} label={t("markdown.copySource")} />
      </div>
    </figure>
  );
}
