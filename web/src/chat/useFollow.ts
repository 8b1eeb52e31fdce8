import { createContext, useCallback, useLayoutEffect, useRef, useState } from "react";

/** How near the end, in pixels, still counts as being there. */
const NEAR = 24;

/** For what changes the content in a place that the reader is looking at. */
export const StopFollowing = createContext(() => {});

/** Keeps a scroller at its end as content grows, unless the reader has scrolled away or is selecting. */
export function useFollow<Scroller extends HTMLElement = HTMLDivElement>(initially = true) {
  const scroller = useRef<Scroller>(null);
  const content = useRef<HTMLDivElement>(null);
  const following = useRef(initially);
  const [away, setAway] = useState(false);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !content.current) return;
    const gap = () => element.scrollHeight - element.scrollTop - element.clientHeight;
    let top = element.scrollTop;

    const onScroll = () => {
      const up = element.scrollTop < top;
      // Content that shrinks also scrolls up, but leaves no gap.
      if (up && gap() > 2) following.current = false;
      else if (!up && gap() < NEAR) following.current = true;
      top = element.scrollTop;
      setAway(!following.current && gap() > NEAR);
    };
    const onResize = () => {
      const selection = getSelection();
      if (selection?.type === "Range" && element.contains(selection.anchorNode) && gap() > NEAR)
        following.current = false;
      if (following.current) element.scrollTop = element.scrollHeight;
      top = element.scrollTop;
      setAway(!following.current && gap() > NEAR);
    };
    // What the reader unfolds should open downwards from where they clicked.
    const onClick = (event: Event) => {
      if ((event.target as Element).closest("[data-fold][aria-expanded=false]")) following.current = false;
    };

    const observer = new ResizeObserver(onResize);
    observer.observe(content.current);
    observer.observe(element);
    element.addEventListener("scroll", onScroll, { passive: true });
    element.addEventListener("click", onClick);
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", onScroll);
      element.removeEventListener("click", onClick);
    };
  }, []);

  const follow = () => {
    following.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    setAway(false);
  };
  const release = useCallback(() => {
    following.current = false;
  }, []);
  return { scroller, content, away, follow, release };
}
