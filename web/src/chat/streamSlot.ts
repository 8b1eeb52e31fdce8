import { randomId } from "@/lib/random";

/** A browser opens six HTTP/1.1 connections to a host, for all its tabs together. */
const MAX_STREAMS = 3;

/**
 * Tells a tab whether it may hold an event stream: it must be visible, and among the last few to be used.
 * Returns the function that stops watching.
 */
export function watchStreamSlot(onChange: (allowed: boolean) => void) {
  const channel = new BroadcastChannel("bulkhead.streams");
  const tab = randomId();
  const usedSince = new Set<string>();
  const report = () => onChange(!document.hidden && usedSince.size < MAX_STREAMS);
  const claim = () => {
    usedSince.clear();
    channel.postMessage({ tab, wants: !document.hidden });
    report();
  };
  const reclaim = () => usedSince.size > 0 && claim();
  channel.onmessage = ({ data }) => {
    if (data.wants) usedSince.add(data.tab);
    // A slot that comes free is left until it is used, or several tabs would take it at once.
    else if (usedSince.size < MAX_STREAMS) usedSince.delete(data.tab);
    report();
  };

  const listening = new AbortController();
  document.addEventListener("visibilitychange", claim, listening);
  for (const use of ["focus", "pointerdown", "keydown"]) addEventListener(use, reclaim, listening);
  claim();
  return () => {
    listening.abort();
    channel.postMessage({ tab, wants: false });
    channel.close();
  };
}
