/** Scrolling among messages whose heights are guesses until they have been in sight for a frame or two. */

const SETTLING_FRAMES = 8;

export const elementOf = (message?: number) => document.getElementById(`message-${message}`);

let letGo = () => {};

export async function jumpTo(message: number) {
  for (let frame = 0; frame < SETTLING_FRAMES; frame++) {
    await new Promise(requestAnimationFrame);
    letGo();
    elementOf(message)?.scrollIntoView();
  }
}

/** Puts `anchor` back at `top`, and makes up for what changes height above it. The reader can scroll meanwhile. */
export async function keepPlace(anchor: HTMLElement, top: number) {
  const scroller = anchor.closest("section");
  if (!scroller?.firstElementChild) return;
  letGo();
  // The browser's own anchoring may pick one of the new messages.
  scroller.style.overflowAnchor = "none";
  scroller.scrollBy(0, anchor.getBoundingClientRect().top - top);

  const depth = () => anchor.getBoundingClientRect().top + scroller.scrollTop;
  let known = depth();
  const observer = new ResizeObserver(() => {
    scroller.scrollBy(0, depth() - known);
    known = depth();
  });
  observer.observe(scroller.firstElementChild);
  const release = () => {
    observer.disconnect();
    scroller.style.overflowAnchor = "";
  };
  letGo = release;
  for (let frame = 0; frame < SETTLING_FRAMES; frame++) await new Promise(requestAnimationFrame);
  if (letGo === release) release();
}
