import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Exact } from "@/ui/Exact";

/** What an approval lets off the host, as the gate worked it out from the call. */
export function Terms({ packages, hosts }: Api["Terms"]) {
  const [label, items] = packages.length
    ? [t("network.wouldInstall", { count: packages.length }), packages]
    : [t("network.wouldReach"), hosts];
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
