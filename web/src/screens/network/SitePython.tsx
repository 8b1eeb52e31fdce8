import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useRef, useState } from "react";
import { type Api, api, ok, refresh } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { fromServer, t } from "@/i18n";
import { formatBytes, formatMoment } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { DialogActions } from "@/ui/Dialog";
import { Callout, Failure, Loaded } from "@/ui/Feedback";
import { Form, TextArea } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { Section } from "@/ui/Settings";

const POLL_MS = 700;

const pythonQuery = queryOptions({
  queryKey: ["admin", "python"],
  queryFn: () => ok(api.GET("/admin/python")),
  refetchInterval: ({ state }) => (state.data?.change?.running ? POLL_MS : false),
});

const listed = () => latest(pythonQuery).then((now) => now.change?.requirements ?? now.requirements);

export function SitePython() {
  return (
    <Section title={t("network.python")} description={t("network.pythonText")}>
      <Loaded query={useQuery(pythonQuery)}>{(python) => <Environment {...python} />}</Loaded>
    </Section>
  );
}

function Environment({ requirements, installed, bytes, installed_at, change, preset }: Api["SitePython"]) {
  const seen = useRef(change?.requirements ?? requirements);
  const [text, setText] = useState(seen.current);
  const act = useMutation({
    mutationFn: async (action: "install" | "cancel") => {
      if (action === "cancel") await ok(api.POST("/admin/python/cancel"));
      else {
        await ok(api.PUT("/admin/python", { body: { requirements: rebase(seen.current, text, await listed()) } }));
      }
      seen.current = await listed();
      await refresh(...pythonQuery.queryKey);
    },
    meta: { inline: true },
  });
  const named = text.toLowerCase().split(/[^\w.-]+/);
  const missing = preset.filter((name) => !named.includes(name));
  const [running, empty] = [!!change?.running, !text.trim()];
  return (
    <Form className="card p-4" onSubmit={() => act.mutate("install")}>
      <TextArea
        mono
        rows={4}
        label={t("network.requirements")}
        hint={t("network.requirementsHint")}
        placeholder="pandas>=2"
        spellCheck={false}
        disabled={running}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <Failure error={act.error} />
      {change?.error && (
        <Callout tone="bad">
          <p className="whitespace-pre-wrap">{fromServer(change.error)}</p>
        </Callout>
      )}
      {change?.log && (
        <Fold summary={t("network.log")} open={running}>
          {/* Reversed, so that it stays scrolled to its end as it grows. */}
          <div tabIndex={0} className="mt-1 flex max-h-48 flex-col-reverse overflow-y-auto rounded-xl border bg-sunken">
            <pre className="wrap-anywhere whitespace-pre-wrap px-3.5 py-2.5 font-mono text-xs">{change.log}</pre>
          </div>
        </Fold>
      )}
      {installed_at && (
        <Fold
          summary={t("network.installed", {
            count: installed.length,
            size: formatBytes(bytes),
            when: formatMoment(installed_at),
          })}
        >
          <ul className="wrap-anywhere mt-1 gap-x-6 font-mono text-sm sm:columns-2">
            {installed.map(({ name, version }) => (
              <li key={name}>
                {name} <span className="text-faint">{version}</span>
              </li>
            ))}
          </ul>
        </Fold>
      )}
      <DialogActions>
        <Button
          icon={Plus}
          className="mr-auto"
          disabled={running || missing.length === 0}
          onClick={() => setText([text.trim(), ...missing].join("\n").trim())}
        >
          {t("network.addPreset")}
        </Button>
        {running && <Button onClick={() => act.mutate("cancel")}>{t("ui.cancel")}</Button>}
        <Button type="submit" variant="primary" busy={running || act.isPending} disabled={empty && !installed_at}>
          {t(running ? "network.installing" : empty && installed_at ? "network.remove" : "network.install")}
        </Button>
      </DialogActions>
    </Form>
  );
}
