import "./texts";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Exact } from "@/ui/Exact";

function describe({ name, from, to }: Api["RefChange"]) {
  return t(!to ? "terms.deleted" : from ? "terms.moved" : "terms.created", {
    name,
    from: from ?? "",
    to: to ?? "",
  });
}

/** What an approval lets off the host, as the gate worked it out. */
export function Terms({ packages, hosts, credentials = [], repository, changes = [] }: Api["Terms"]) {
  return (
    <>
      <List label={t("terms.first")} items={packages} />
      <List label={t(packages.length ? "terms.fromIndexes" : "network.wouldReach")} items={hosts} />
      <List label={t("terms.withTokens")} items={credentials} />
      <List label={t("terms.repository")} items={repository ? [repository] : []} />
      <List label={t("terms.branches")} items={changes.map(describe)} />
    </>
  );
}

function List({ label, items }: { label: string; items: string[] }) {
  if (items.length === 0) return null;
  return (
    <div className="flex flex-col gap-1.5 text-sm">
      <p className="font-medium">{label}</p>
      <ul aria-label={label} tabIndex={0} className="flex max-h-[18dvh] flex-wrap gap-1.5 overflow-y-auto">
        {items.map((item, index) => (
          <li
            key={index}
            className="wrap-anywhere rounded-md border border-warn-line bg-warn-wash px-2 py-0.5 font-mono"
          >
            <Exact>{item}</Exact>
          </li>
        ))}
      </ul>
    </div>
  );
}
