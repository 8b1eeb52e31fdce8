import { useMutation, useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { RefreshCw, ShieldAlert, ShieldCheck } from "lucide-react";
import { type Api, api, ok, queries } from "@/api/client";
import { fromServer, t, textOr } from "@/i18n";
import { Button } from "@/ui/Button";
import { Callout, Failure, Loading, tones } from "@/ui/Feedback";
import { Fold } from "@/ui/Fold";
import { Row, Rows } from "@/ui/Settings";
import { sandboxQuery } from "./api";

const outcomeTones = { passed: "good", warning: "warn", failed: "bad" } as const;

/** What execd found when it tried each layer in a real sandbox. `folded` hides the checks that passed. */
export function SelfCheck({ folded }: { folded?: boolean }) {
  const { data: report, error, refetch } = useQuery(sandboxQuery);
  const recheck = useMutation({
    mutationFn: () => ok(api.GET("/admin/sandbox", { params: { query: { fresh: true } } })),
    onSuccess: (fresh) => queries.setQueryData(sandboxQuery.queryKey, fresh),
  });
  // An earlier report must not vouch for a daemon that is down.
  if (error) return <Failure error={error} retry={refetch} />;
  if (!report) return <Loading />;

  const tone = tones[report.ok ? "good" : "bad"];
  const Shield = report.ok ? ShieldCheck : ShieldAlert;
  const passed = report.checks.filter((check) => check.outcome === "passed");
  const others = report.checks.filter((check) => check.outcome !== "passed");
  const list = (checks: Api["SandboxCheck"][]) => checks.map((check) => <Check key={check.id} {...check} />);
  return (
    <div className="flex flex-col gap-3">
      {report.paused && <Callout tone="warn">{t("admin.paused")}</Callout>}
      {report.shared_account && <Callout tone="warn">{t("admin.sharedAccount")}</Callout>}
      <Rows>
        <Row
          leading={
            <span
              className={clsx("flex size-10 shrink-0 items-center justify-center rounded-xl", tone.wash, tone.text)}
            >
              <Shield className="size-5" />
            </span>
          }
          title={t(report.ok ? "admin.holds" : "admin.broken")}
          description={t("admin.checksPassed", { passed: passed.length, total: report.checks.length })}
        >
          <Button size="sm" icon={RefreshCw} busy={recheck.isPending} onClick={() => recheck.mutate()}>
            <span className="max-sm:sr-only">{t("admin.recheck")}</span>
          </Button>
        </Row>
        {list(others)}
        {!folded && (
          <ul className="grid grid-cols-2 gap-x-4 gap-y-2 px-4 py-3.5 text-sm sm:grid-cols-3">
            {passed.map((check) => (
              <li key={check.id} className="flex gap-2">
                <Mark outcome={check.outcome} className="mt-0.5" />
                {titleOf(check)}
              </li>
            ))}
          </ul>
        )}
        <Fold summary={t("admin.whatPassed")} className="w-full px-4 py-2.5 text-sm text-soft">
          <div className="divide-y border-t">{list(passed)}</div>
        </Fold>
      </Rows>
    </div>
  );
}

const titleOf = ({ id, title }: Api["SandboxCheck"]) => textOr(`admin.check_${id}`, title);

function Mark({ outcome, className }: Pick<Api["SandboxCheck"], "outcome"> & { className: string }) {
  const { icon: Icon, text } = tones[outcomeTones[outcome]];
  return <Icon role="img" aria-hidden={false} aria-label={t(`admin.${outcome}`)} className={clsx(className, text)} />;
}

function Check(check: Api["SandboxCheck"]) {
  const { outcome, detail, fix } = check;
  return (
    <div className="flex gap-3 px-4 py-2.5">
      <Mark outcome={outcome} className="mt-[3px]" />
      <div className="wrap-anywhere min-w-0">
        <p className="font-medium">{titleOf(check)}</p>
        <p className="text-faint text-sm">{fromServer(detail)}</p>
        {outcome !== "passed" && fix && (
          <p className="mt-1.5 whitespace-pre-wrap rounded-lg bg-sunken px-3 py-2 text-sm">{fromServer(fix)}</p>
        )}
      </div>
    </div>
  );
}
