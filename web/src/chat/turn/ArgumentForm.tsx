import clsx from "clsx";
import type { ReactNode } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatList } from "@/i18n/format";
import { Exact } from "@/ui/Exact";
import { Badge, type Tone } from "@/ui/Feedback";
import { spellTool } from "./calls";

type Target = Api["AskedTarget"];

/** Longer arguments go last, so that they cannot push a recipient out of sight. */
const SHORT_CHARS = 200;
/** The server cuts a long value in the middle. */
const COMPARED_CHARS = 100;

const tones: Record<Target["origin"]["kind"], Tone> = {
  typed: "good",
  allowed: "good",
  pasted: "warn",
  shared: "warn",
  recording: "warn",
  result: "warn",
  made_up: "warn",
  unknown: "warn",
};

export function Origin({ origin }: { origin: Target["origin"] }) {
  const tool = origin.kind === "result" ? (origin.mcp ? spellTool(origin.mcp) : origin.tool) : "";
  return (
    <span className="max-w-full *:h-auto! *:min-h-5 *:whitespace-normal!">
      <Badge tone={tones[origin.kind]}>{t(`chat.origin_${origin.kind}`, { tool })}</Badge>
    </span>
  );
}

/** An MCP call's arguments as a form, with the origin of each target beside it. */
export function ArgumentForm({ approval, className }: { approval: Api["Approval"]; className?: string }) {
  const { targets = [], untraced = 0 } = approval;
  const isLong = (value: unknown) => Number(JSON.stringify(value).length > SHORT_CHARS);
  const fields = Object.entries(approval.arguments as object).sort(([, a], [, b]) => isLong(a) - isLong(b));
  if (fields.length === 0) return null;
  return (
    <div tabIndex={0} className={clsx("overflow-y-auto px-3.5 py-2.5 text-sm -outline-offset-2", className)}>
      <Fields
        fields={fields}
        show={(name, value) => {
          const own = targets.filter(({ place }) => argumentOf(place) === name);
          return (
            <>
              {own.map(
                (target, index) =>
                  target.in_prose && (
                    <Line key={index} origin={target.origin}>
                      <span className="text-faint">{t("chat.inText")}</span> <Exact>{target.value}</Exact>
                    </Line>
                  ),
              )}
              <Value
                place={step(name).replace(/^\./, "")}
                value={value}
                targets={own.filter((target) => !target.in_prose)}
              />
            </>
          );
        }}
      />
      {untraced > 0 && <p className="mt-2 text-faint">{t("chat.untraced", { count: untraced })}</p>}
    </div>
  );
}

/** The argument in which a place such as `to[]` or `["a.b"].c` lies. */
function argumentOf(place: string): string {
  const quoted = /^\[("(?:[^"\\]|\\.)*")/.exec(place)?.[1];
  return quoted ? JSON.parse(quoted) : (place.split(/[.[]/)[0] ?? "");
}

/** A field's part of a place, as the server spells it. */
const step = (name: string) => (/^[^.[]+$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`);

function Fields({ fields, show }: { fields: [string, unknown][]; show: (name: string, value: unknown) => ReactNode }) {
  return (
    <dl className="grid grid-cols-[fit-content(35%)_minmax(0,1fr)] gap-x-4 gap-y-1.5">
      {fields.map(([name, value]) => (
        <div key={name} className="contents">
          <dt className="wrap-anywhere text-faint">
            <Exact>{name}</Exact>
          </dt>
          <dd className="flex flex-col gap-1">{show(name, value)}</dd>
        </div>
      ))}
    </dl>
  );
}

function Value({ place, value, targets }: { place: string; value: unknown; targets: Target[] }) {
  // JSON.parse rounds a number as long as a 64-bit id. Its target has the digits that will be sent.
  if (typeof value === "number") {
    const target = targets.find((it) => it.place === place);
    const text = target?.value ?? `${Math.abs(value) > Number.MAX_SAFE_INTEGER ? "≈" : ""}${value}`;
    return <Line origin={target?.origin}>{text}</Line>;
  }
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) {
    const text = typeof value === "string" && value ? value : JSON.stringify(value);
    const same = targets.filter((target) => target.value.slice(0, COMPARED_CHARS) === text.slice(0, COMPARED_CHARS));
    const target = same.find(({ origin }) => tones[origin.kind] === "warn") ?? same[0];
    return (
      <Line origin={target?.origin}>
        <Exact>{text}</Exact>
      </Line>
    );
  }
  if (Array.isArray(value)) {
    return value.map((item, at) => <Value key={at} place={`${place}[${at}]`} value={item} targets={targets} />);
  }
  return (
    <div className="border-l pl-3">
      <Fields
        fields={Object.entries(value)}
        show={(name, inner) => <Value place={place + step(name)} value={inner} targets={targets} />}
      />
    </div>
  );
}

function Line({ origin, children }: { origin?: Target["origin"]; children: ReactNode }) {
  return (
    <div className="flex flex-wrap items-baseline gap-x-2 gap-y-0.5">
      <span className={clsx("wrap-anywhere min-w-0 whitespace-pre-wrap", origin && "font-mono")}>{children}</span>
      {origin && <Origin origin={origin} />}
    </div>
  );
}

/** What "Allow in this chat" would cover. */
export function coverage({ arguments: given, prose = [] }: Api["Approval"]) {
  const fixed = Object.keys(given as object).filter((name) => !prose.includes(name));
  const names = (list: string[]) => ({ names: formatList(list.map((name) => `“${name}”`)) });
  const same = fixed.length > 0 ? t("chat.coversSame", names(fixed)) : t("chat.coversTool");
  return prose.length > 0 ? `${same} ${t("chat.coversProse", names(prose))}` : same;
}
