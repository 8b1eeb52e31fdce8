import "katex/dist/katex.min.css";
import katex from "katex";
import { useLayoutEffect, useRef } from "react";

// For the moment of copying, each selected formula is its TeX. Otherwise it is copied twice, a symbol to a line.
document.addEventListener("copy", () => {
  const selection = getSelection();
  if (!selection?.rangeCount || selection.isCollapsed) return;
  const range = selection.getRangeAt(0);
  for (const formula of document.querySelectorAll<HTMLElement>("[data-tex]")) {
    if (!range.intersectsNode(formula)) continue;
    if (formula.contains(range.startContainer)) range.setStartBefore(formula);
    if (formula.contains(range.endContainer)) range.setEndAfter(formula);
    const drawn = [...formula.childNodes];
    formula.replaceChildren(formula.dataset.tex ?? "");
    requestAnimationFrame(() => formula.replaceChildren(...drawn));
  }
});

export default function Formula({ source, display }: { source: string; display: boolean }) {
  const element = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    if (!element.current) return;
    katex.render(source, element.current, {
      displayMode: display,
      throwOnError: false,
      errorColor: "var(--color-bad)",
      strict: false,
      trust: false,
      maxSize: 20,
      // Papers label their equations, which KaTeX does not know.
      macros: { "\\label": "\\@firstoftwo{}" },
    });
  }, [source, display]);
  return (
    <span
      ref={element}
      data-tex={display ? `$$${source}$$` : `$${source}$`}
      className={display ? "grid overflow-x-auto overflow-y-hidden contain-paint" : undefined}
    />
  );
}
