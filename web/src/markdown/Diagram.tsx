import { useQuery } from "@tanstack/react-query";
import mermaid from "mermaid";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { useDark } from "@/lib/preferences";
import { svgAddress } from "@/lib/svg";
import { CopyButton } from "@/ui/Button";

async function draw(source: string, dark: boolean) {
  mermaid.initialize({ securityLevel: "strict", theme: dark ? "dark" : "neutral" });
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
    <figure className="group relative figure rounded-xl border p-4">
      <img src={data.address} width={data.width} alt={t("markdown.diagram")} className="mx-auto" />
      <div className="on-hover absolute top-1.5 right-1.5">
        <CopyButton text={source} label={t("markdown.copySource")} />
      </div>
    </figure>
  );
}
