import "katex/dist/katex.min.css";
import katex from "katex";
import { useLayoutEffect, useRef } from "react";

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
    });
  }, [source, display]);
  return (
    <span ref={element} className={display ? "grid overflow-x-auto overflow-y-hidden contain-paint" : undefined} />
  );
}
