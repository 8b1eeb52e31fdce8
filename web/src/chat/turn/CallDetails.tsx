import clsx from "clsx";
import { Exact } from "@/ui/Exact";
import { describeCall } from "./calls";

/** Every argument of a call, wrapped so that none of it lies out of sight to the side. */
export function CallDetails({ tool, given, className }: { tool: string; given: unknown; className?: string }) {
  const { subject, rest } = describeCall(tool, given);
  if (!subject && rest.length === 0) return null;
  return (
    <div
      tabIndex={0}
      className={clsx(
        "wrap-anywhere flex flex-col gap-2 overflow-y-auto px-3.5 py-2.5 font-mono text-sm -outline-offset-2",
        className,
      )}
    >
      {subject && (
        <pre className="whitespace-pre-wrap [unicode-bidi:bidi-override]">
          <Exact>{subject}</Exact>
        </pre>
      )}
      {rest.map(({ name, value }) => (
        <pre key={name} className="whitespace-pre-wrap">
          <span className="text-faint">
            <Exact>{name}</Exact>:{value.includes("\n") ? "\n" : " "}
          </span>
          <Exact>{value}</Exact>
        </pre>
      ))}
    </div>
  );
}
