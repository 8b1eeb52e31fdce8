import { Plus, X } from "lucide-react";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { controlClass } from "@/ui/Field";

export interface Header {
  name: string;
  /** Left empty, a saved header keeps its value, which the panel never sends back. */
  value: string;
  saved?: boolean;
}

/** As the API takes them: null removes a header, and one that is not named stays. */
export function headerChanges(headers: Header[], before: string[] = []): Record<string, string | null> {
  const removed = before.filter((name) => !headers.some((header) => header.saved && header.name === name));
  const written = headers.filter(({ name, value, saved }) => name.trim() && (value || !saved));
  return Object.fromEntries([
    ...removed.map((name) => [name, null]),
    ...written.map(({ name, value }) => [name.trim(), value]),
  ]);
}

interface HeadersProps {
  headers: Header[];
  onChange: (headers: Header[]) => void;
  /** For secrets that are not headers. */
  words?: { name: string; add: string; remove: string };
}

export function Headers({ headers, onChange, words }: HeadersProps) {
  return (
    <div className="-mt-1 flex flex-col gap-2">
      {headers.map((header, index) => {
        const change = (part: Partial<Header>) => onChange(headers.with(index, { ...header, ...part }));
        return (
          <div key={index} className="flex items-center gap-2">
            <input
              aria-label={words?.name ?? t("providers.headerName")}
              placeholder={words?.name ?? t("providers.headerName")}
              disabled={header.saved}
              value={header.name}
              onChange={(event) => change({ name: event.target.value })}
              className={`${controlClass} h-9`}
            />
            <input
              type="password"
              autoComplete="new-password"
              aria-label={t("providers.headerValue")}
              placeholder={t(header.saved ? "providers.unchanged" : "providers.headerValue")}
              value={header.value}
              onChange={(event) => change({ value: event.target.value })}
              className={`${controlClass} h-9`}
            />
            <IconButton
              icon={X}
              label={words?.remove ?? t("providers.removeHeader")}
              onClick={() => onChange(headers.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      <Button
        size="sm"
        variant="ghost"
        icon={Plus}
        className="-ml-2.5 self-start"
        onClick={() => onChange([...headers, { name: "", value: "" }])}
      >
        {words?.add ?? t("providers.addHeader")}
      </Button>
    </div>
  );
}
