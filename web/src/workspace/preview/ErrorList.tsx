import { Exact } from "@/ui/Exact";

export function ErrorList({ errors }: { errors: string[] }) {
  return (
    <ul tabIndex={0} className="divide-y overflow-y-auto font-mono text-soft text-xs -outline-offset-2">
      {errors.map((error, index) => (
        <li key={index} className="wrap-anywhere whitespace-pre-wrap px-4 py-2">
          <Exact>{error}</Exact>
        </li>
      ))}
    </ul>
  );
}
