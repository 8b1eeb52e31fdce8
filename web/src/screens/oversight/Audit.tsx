import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Download, Eye, Hand, KeyRound, ScrollText, SquareTerminal, Wrench } from "lucide-react";
import { useSearchParams } from "wouter";
import { API_ROOT, type Api, api, ok } from "@/api/client";
import { fromServer, t, textOr } from "@/i18n";
import { formatDuration, formatMoment } from "@/i18n/format";
import { buttonClass } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Badge, Callout, Empty, Facts, Loaded, More } from "@/ui/Feedback";
import { controlClass, Form, Select } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { Rows, Section } from "@/ui/Settings";
import { UserSelect } from "./UserSelect";

type Entry = Api["AuditEntry"];

const icons = { login: KeyRound, admin: Wrench, approval: Hand, read: Eye, run: SquareTerminal };

const decisions = {
  once: "chat.allowOnce",
  chat: "chat.allowInChat",
  chat_any: "chat.allowAnyUse",
  deny: "chat.deny",
} as const;

/** The start of a `YYYY-MM-DD`, or of a later day, by the reader's clock. */
function midnight(day: string | undefined, daysLater: number) {
  const date = new Date(`${day}T00:00`);
  return date.setDate(date.getDate() + daysLater) || undefined;
}

export default function Audit() {
  // The filters are in the address, so that a reload, Back and a link keep them.
  const [search, setSearch] = useSearchParams();
  const given = (name: string) => search.get(name) || undefined;
  const narrow = (name: string, value?: string) => {
    const others = [...search].filter(([other]) => other !== name);
    setSearch(value ? [...others, [name, value]] : others, { replace: true });
  };
  const filter = {
    kind: given("kind") as Api["AuditKind"] | undefined,
    user: given("user"),
    since: midnight(given("since"), 0),
    until: midnight(given("until"), 1),
    q: given("q"),
  };
  const query = useInfiniteQuery({
    queryKey: ["admin", "audit", filter],
    queryFn: ({ pageParam: after }) => ok(api.GET("/admin/audit", { params: { query: { ...filter, after } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    placeholderData: keepPreviousData,
    staleTime: 0,
  });
  const missing = query.data?.pages.find((page) => page.runs_missing)?.runs_missing;
  const chosen = Object.entries(filter).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const download = (
    <a href={`${API_ROOT}/admin/audit.csv?${new URLSearchParams(chosen)}`} download className={buttonClass()}>
      <Download />
      {t("oversight.exportCsv")}
    </a>
  );
  return (
    <Section title={t("oversight.activity")} description={t("oversight.activityText")} action={!missing && download}>
      <Form onSubmit={(field) => narrow("q", field("q").trim())}>
        <input
          type="search"
          name="q"
          aria-label={t("oversight.search")}
          placeholder={t("oversight.search")}
          defaultValue={filter.q}
          onChange={({ target }) => target.value || narrow("q")}
          className={`${controlClass} h-9`}
        />
      </Form>
      <div className="grid grid-cols-2 gap-2 lg:grid-cols-[3fr_3fr_4fr_4fr]">
        <Select
          aria-label={t("oversight.kind")}
          value={filter.kind ?? ""}
          onChange={({ target }) => narrow("kind", target.value)}
        >
          <option value="">{t("oversight.allKinds")}</option>
          {(Object.keys(icons) as Api["AuditKind"][]).map((kind) => (
            <option key={kind} value={kind}>
              {t(`oversight.kind_${kind}`)}
            </option>
          ))}
        </Select>
        <UserSelect value={filter.user} onChange={(user) => narrow("user", user)} none={t("admin.everyone")} />
        {(["since", "until"] as const).map((bound) => (
          <label
            key={bound}
            className={`${controlClass} flex h-9 min-w-0 items-center gap-2 pr-2 outline-accent -outline-offset-1 focus-within:outline-2`}
          >
            <span className="shrink-0 text-faint text-sm">{t(`oversight.${bound}`)}</span>
            <input
              type="date"
              defaultValue={given(bound)}
              onChange={({ target }) => narrow(bound, target.value)}
              className="min-w-0 flex-1 text-sm outline-none"
            />
          </label>
        ))}
      </div>
      {missing && <Callout tone="warn">{t("oversight.runsMissing", { cause: fromServer(missing) })}</Callout>}
      <Loaded query={query}>
        {({ pages }) => (
          <Rows>
            {pages
              .flatMap((page) => page.items)
              .map((entry) => (
                <Line key={`${entry.kind} ${entry.number}`} entry={entry} />
              ))}
            {pages.every(({ items }) => items.length === 0) && (
              <Empty
                icon={ScrollText}
                title={t(query.hasNextPage ? "oversight.noEntriesYet" : "oversight.noEntries")}
              />
            )}
          </Rows>
        )}
      </Loaded>
      <More query={query} />
    </Section>
  );
}

const nameOf = ({ action }: Entry) => textOr(`oversight.action_${action}`, action.replaceAll("_", " "));

function gistOf({ action, target, detail }: Entry) {
  const facts = detail as Record<string, string | number | undefined>;
  if (action === "run_start" || action === "run_input") return t("oversight.commandWithheld");
  if (action === "run_finish") return `${facts.ending} ${facts.status} · ${formatDuration(Number(facts.wall_ms))}`;
  if (action === "approval") return `${facts.tool} · ${t(decisions[facts.decision as Api["Decision"]])}`;
  if (action === "admin") {
    const route = target.replace("/admin/", "");
    return facts.request ? `${route} ${JSON.stringify(facts.request)}` : route;
  }
  return String(facts.owner ?? facts.username ?? facts.method ?? target);
}

/** With each id that has a name replaced by it. */
const named = (text: string, { names }: Entry) =>
  text.replace(/[^/ "]+/g, (word) => (Object.hasOwn(names, word) ? (names[word] as string) : word));

/** Why an entry is not of something that was done, if it is not. */
function failureOf({ action, detail }: Entry) {
  const { status } = detail as { status?: number };
  if (action !== "admin") return action === "login_failed" && t("oversight.refused");
  if (status === undefined) return t("oversight.unfinished");
  return status >= 400 && t(status < 500 ? "oversight.refused" : "turn.failed");
}

function Line({ entry }: { entry: Entry }) {
  const Icon = icons[entry.kind];
  const who = entry.username ?? entry.user_id ?? entry.address ?? t("oversight.operator");
  const failure = failureOf(entry);
  const summary = (
    <>
      <Icon className="mr-1 text-faint" />
      <span className="min-w-0 flex-1">
        <span className="flex flex-wrap items-baseline gap-x-2">
          <span className="wrap-anywhere mr-auto">
            <span className="font-medium">{who}</span> <span className="text-soft">· {nameOf(entry)}</span>{" "}
            {failure && <Badge tone="bad">{failure}</Badge>}
          </span>
          <time className="text-faint text-xs">{formatMoment(entry.at)}</time>
        </span>
        <span className="block truncate font-mono text-faint text-xs">
          <Exact>{(entry.command ?? named(gistOf(entry), entry)).slice(0, 200)}</Exact>
        </span>
      </span>
    </>
  );
  const details = Object.entries(entry.detail as object).map(([name, value]): [string, string] => [
    textOr(`oversight.fact_${name}`, name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ")),
    named(typeof value === "object" ? JSON.stringify(value) : String(value), entry),
  ]);
  return (
    <Fold summary={summary} className="w-full px-4 py-2.5">
      <div className="flex flex-col gap-2 px-4 pb-3">
        {entry.command && (
          <pre className="wrap-anywhere whitespace-pre-wrap rounded-lg bg-sunken px-3 py-2 font-mono text-sm">
            <Exact>{entry.command}</Exact>
          </pre>
        )}
        <Facts
          rows={[
            [t("oversight.time"), new Date(entry.at).toISOString()],
            [t("oversight.address"), entry.address],
            [t("oversight.target"), entry.target],
            ...details,
          ]}
        />
      </div>
    </Fold>
  );
}
