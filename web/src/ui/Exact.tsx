const INVISIBLE = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}])/u;

/** Text that someone must judge: invisible and direction-changing characters are spelled out. */
export function Exact({ children }: { children: string }) {
  return children.split(INVISIBLE).map((piece, index) =>
    index % 2 === 0 ? (
      piece
    ) : (
      <mark key={index} className="mx-px rounded bg-bad-wash px-1 text-bad text-xs">
        U+{piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}
      </mark>
    ),
  );
}
