import { Upload } from "lucide-react";

export function DropHint({ children }: { children: string }) {
  return (
    <div className="pointer-events-none absolute inset-2 z-20 flex flex-col items-center justify-center gap-2 rounded-2xl border-2 border-accent border-dashed bg-accent-wash/90 font-medium text-accent">
      <Upload className="size-6" />
      {children}
    </div>
  );
}
