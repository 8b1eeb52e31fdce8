import "./texts";
import clsx from "clsx";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Exact } from "@/ui/Exact";

const describe = ({ name, from, to }: Api["RefChange"]) =>
  to ? t(from ? "terms.moved" : "terms.created", { name, from: from ?? "", to }) : [];

/** What an approval lets off the host, as the gate worked it out. */
export function Terms({ packages, hosts, credentials = [], repository, changes = [] }: Api["Terms"]) {
  return (
    <>
      <List label={t("terms.first")} items={packages} />
      <List label={t(packages.length ? "terms.fromIndexes" : "network.wouldReach")} items={hosts} />
      <List label={t("terms.withTokens")} items={credentials} />
      <List label={t("terms.repository")} items={repository ? [repository] : []} />
      {/* Apart, so that a deletion cannot be lost in a long list. */}
      <List label={t("terms.deleted")} items={changes.flatMap(({ name, to }) => (to ? [] : name))} danger />
      <List label={t("terms.branches")} items={changes.flatMap(describe)} />
    </>
  );
}

function List({ label, items, danger }: { label: string; items: string[]; danger?: boolean }) {
  if (items.length === 0) return null;
  return (
    <div className="flex flex-col gap-1.5 text-sm">
      <p className="font-medium">{label}</p>
      <ul aria-label={label} tabIndex={0} className="flex max-h-[18dvh] flex-wrap gap-1.5 overflow-y-auto">
        {items.map((item, index) => (
          <li
            key={index}
            className={clsx(
              "wrap-anywhere rounded-md border px-2 py-0.5 font-mono",
              danger ? "border-bad bg-bad-wash" : "border-warn-line bg-warn-wash",
            )}
          >
            <Exact>{item}</Exact>
          </li>
        ))}
      </ul>
    </div>
  );
}
