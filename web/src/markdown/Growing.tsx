import { useRef } from "react";

/** Adds new text as a new node, because rewriting a node would drop a selection in it. */
export function Growing({ text }: { text: string }) {
  const pieces = useRef<string[]>([]);
  const kept: string[] = [];
  let length = 0;
  for (const piece of pieces.current) {
    if (!text.startsWith(piece, length)) break;
    kept.push(piece);
    length += piece.length;
  }
  if (length < text.length) kept.push(text.slice(length));
  pieces.current = kept;
  return kept;
}
