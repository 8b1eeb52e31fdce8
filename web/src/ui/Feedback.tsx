import clsx from "clsx";
import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { Button, Spinner } from "./Button";

export const tones = {
  neutral: { icon: Info, wash: "bg-hover", text: "text-soft" },
  good: { icon: CircleCheck, wash: "bg-good-wash", text: "text-good" },
  warn: { icon: TriangleAlert, wash: "bg-warn-wash", text: "text-warn" },
  bad: { icon: CircleAlert, wash: "bg-bad-wash", text: "text-bad" },
};
export type Tone = keyof typeof tones;

interface CalloutProps {
  tone?: Tone;
  icon?: LucideIcon;
  action?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** One cause and at most one action. */
export function Callout({ tone = "neutral", icon, action, className, children }: CalloutProps) {
  const Icon = icon ?? tones[tone].icon;
  return (
    <div
      role={tone === "bad" ? "alert" : "status"}
      className={clsx(
        "flex flex-wrap items-center justify-end gap-x-3 gap-y-2 rounded-xl px-3.5 py-2.5",
        tones[tone].wash,
        className,
      )}
    >
      <div className="flex min-w-44 flex-1 gap-2.5">
        <Icon className={clsx("mt-[3px]", tones[tone].text)} />
        <div className="wrap-anywhere min-w-0">{children}</div>
      </div>
      {action}
    </div>
  );
}

export function Failure({ error, retry, className }: { error: Error | null; retry?: () => void; className?: string }) {
  if (!error) return null;
  const action = retry && (
    <Button size="sm" onClick={() => retry()}>
      {t("ui.retry")}
    </Button>
  );
  return (
    <Callout tone="bad" action={action} className={className}>
      {error.message}
    </Callout>
  );
}

export function Loading() {
  return (
    <div role="status" aria-label={t("ui.loading")} className="flex flex-1 items-center justify-center p-8 text-faint">
      <Spinner />
    </div>
  );
}

interface Query<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => void;
}

/** Shows a query's data, or else its wait or its failure. */
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ReactNode }) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failure error={query.error} retry={query.refetch} className="m-3" /> : <Loading />;
}

export function Empty({
  icon: Icon,
  title,
  text,
  children,
}: {
  icon: LucideIcon;
  title: string;
  text?: string;
  children?: ReactNode;
}) {
  return (
    <div className="flex flex-1 flex-col items-center justify-center px-6 py-10 text-center">
      <div className="mb-3 flex size-11 items-center justify-center rounded-xl bg-active text-soft">
        <Icon className="size-5" />
      </div>
      <p className="font-medium">{title}</p>
      {text && <p className="mt-1 max-w-xs text-balance text-faint">{text}</p>}
      {children && <div className="mt-4 flex gap-2">{children}</div>}
    </div>
  );
}

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span
      className={clsx(
        "inline-flex h-5 shrink-0 items-center whitespace-nowrap rounded-md px-1.5 font-medium font-sans text-xs",
        tones[tone].wash,
        tones[tone].text,
      )}
    >
      {children}
    </span>
  );
}

export function Bar({ label, share, warn }: { label: string; share: number; warn?: boolean }) {
  const percent = Math.min(100, Math.round(share * 100));
  return (
    <div
      role="progressbar"
      aria-label={label}
      aria-valuenow={percent}
      className="h-1 overflow-hidden rounded-full bg-active"
    >
      <div
        className={clsx("h-full min-w-1 rounded-full transition-[width]", warn ? "bg-warn" : "bg-accent")}
        style={{ width: `${percent}%` }}
      />
    </div>
  );
}

export function Keys({ children }: { children: string }) {
  return (
    <kbd
      aria-hidden
      className="-mr-1 pointer-coarse:hidden whitespace-nowrap rounded border border-current/25 px-1 font-normal font-sans text-[0.6875rem] leading-4 max-sm:hidden"
    >
      {children}
    </kbd>
  );
}

export function Facts({ rows }: { rows: [string, ReactNode][] }) {
  return (
    <dl className="grid grid-cols-[auto_1fr] gap-x-4 gap-y-1 text-sm">
      {rows
        .filter(([, value]) => value)
        .map(([name, value], index) => (
          <div key={index} className="contents">
            <dt className="wrap-break-word max-w-52 text-faint">{name}</dt>
            <dd className="wrap-anywhere text-right tabular-nums">{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** The button at the end of a paged list. */
export function More({
  query,
}: {
  query: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage: () => void };
}) {
  return (
    query.hasNextPage && (
      <Button size="sm" variant="ghost" busy={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
        {t("ui.more")}
      </Button>
    )
  );
}
