import { useEffect, useRef, useState } from "react";

export interface Line {
  text: string;
  runs: [style: string, text: string][];
}

export interface Job {
  id: number;
  code: string;
  language: string;
  /** The first line wanted. */
  from: number;
}

/** Longer code is shown without colours. */
const MAX_HIGHLIGHTED_CHARACTERS = 200_000;

let worker: Worker | undefined;
let lastId = 0;
const waiting = new Map<number, (lines: Line[]) => void>();

function highlight(job: Omit<Job, "id">) {
  if (!worker) {
    worker = new Worker(new URL("./highlight.worker.ts", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => {
      waiting.get(data.id)?.(data.lines);
      waiting.delete(data.id);
    };
  }
  worker.postMessage({ ...job, id: ++lastId });
  return new Promise<Line[]>((resolve) => waiting.set(lastId, resolve));
}

/** Colours code off the main thread. The result may lag behind code that is still growing. */
export function useHighlighted(code: string, language: string): Line[] {
  const [done, setDone] = useState({ code: "", language, lines: [] as Line[] });
  const busy = useRef(false);
  useEffect(() => {
    const same = done.language === language;
    if (busy.current || !language || code.length > MAX_HIGHLIGHTED_CHARACTERS || (same && done.code === code)) return;
    busy.current = true;
    const kept = same && code.startsWith(done.code) ? done.lines.slice(0, -1) : [];
    highlight({ code, language, from: kept.length }).then((fresh) => {
      busy.current = false;
      setDone({ code, language, lines: [...kept, ...fresh] });
    });
  }, [code, language, done]);
  return done.lines;
}
