import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { type Api, api, ok, refresh } from "@/api/client";
import { latest } from "@/api/rebase";
import { t } from "@/i18n";
import { splitList } from "@/i18n/format";
import { AudienceRow } from "@/screens/admin/Audience";
import { editSettings, settingsQuery, useEditSettings } from "@/screens/admin/api";
import { HostList } from "@/screens/network/HostList";
import { Button } from "@/ui/Button";
import { DialogActions } from "@/ui/Dialog";
import { Callout, Failure, Loaded } from "@/ui/Feedback";
import { Form, SelectField, TextField } from "@/ui/Field";
import { FormCard } from "@/ui/forms";
import { Rows, Section, SwitchRow } from "@/ui/Settings";
import { toast } from "@/ui/Toasts";

const engineQuery = queryOptions({
  queryKey: ["admin", "search-engine"],
  queryFn: () => ok(api.GET("/admin/search-engine")),
});

const engines = { searxng: "SearXNG", brave: "Brave Search", tavily: "Tavily" };

export default function WebSettings() {
  const edit = useEditSettings();
  const engine = useQuery(engineQuery);
  return (
    <Loaded query={useQuery(settingsQuery)}>
      {({ web }) => (
        <>
          <Section title={t("admin.permission")} description={t("research.permissionText")}>
            <Rows>
              <SwitchRow
                title={t("research.enable")}
                description={t("research.enableText")}
                checked={web.enabled}
                onChange={(enabled) => edit.mutate({ web: { enabled } })}
              />
              <AudienceRow
                title={t("research.audience")}
                only={web.only}
                onChange={(only) => edit.mutateAsync({ web: { only } })}
              />
            </Rows>
          </Section>
          <Section title={t("research.search")} description={t("research.searchText")}>
            <Loaded query={engine}>{({ engine }) => <Engine key={engine?.base_url} saved={engine} />}</Loaded>
          </Section>
          <PrivateHosts saved={web.private_hosts} />
        </>
      )}
    </Loaded>
  );
}

function Engine({ saved }: { saved: Api["SearchEngine"] | null | undefined }) {
  const [kind, setKind] = useState<Api["SearchEngineKind"] | "">(saved?.kind ?? "");
  const [address, setAddress] = useState(saved?.base_url ?? "");
  const [key, setKey] = useState("");
  const seen = useRef(saved);
  const ownServer = kind === "searxng";
  const hadKey = saved?.has_key && saved.kind === kind;
  const site = (text: string) => text.trim().replace(/\/+$/, "");
  const losesKey = hadKey && site(address) !== saved.base_url;
  const act = useMutation({
    mutationFn: async (action: "test" | "save") => {
      const body = kind && { kind, base_url: address, api_key: key || (losesKey && ownServer ? "" : undefined) };
      if (body && action === "test") return ok(api.POST("/admin/search-engine/test", { body }));
      // The engine, its address and its key belong together, so they are saved whole or not at all.
      const placeOf = (engine: typeof saved) => `${engine?.kind} ${engine?.base_url}`;
      if (placeOf(seen.current) !== placeOf((await latest(engineQuery)).engine)) throw new Error(t("ui.outOfDate"));
      await (body ? ok(api.PUT("/admin/search-engine", { body })) : ok(api.DELETE("/admin/search-engine")));
      setKey("");
      seen.current = (await latest(engineQuery)).engine;
      await refresh(...engineQuery.queryKey);
      toast(t("ui.saved"));
    },
    meta: { inline: true },
  });
  const choose = (chosen: typeof kind) => {
    setKind(chosen);
    setAddress(chosen === saved?.kind ? saved.base_url : "");
    setKey("");
    act.reset();
  };
  const changed = kind !== (saved?.kind ?? "") || address !== (saved?.base_url ?? "") || key !== "";
  const keyHints = {
    stored: "research.keyStored",
    lost: ownServer ? "research.keyMoved" : "research.keyNeededAgain",
    none: ownServer ? "research.keyOptional" : "research.keyHint",
  } as const;
  return (
    <Form className="card p-4" onSubmit={() => act.mutate("save")}>
      <SelectField
        label={t("research.engine")}
        value={kind}
        onChange={({ target }) => choose(target.value as typeof kind)}
      >
        <option value="">{t("research.noEngine")}</option>
        {Object.entries(engines).map(([value, name]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </SelectField>
      {kind && (
        <>
          <TextField
            label={t("research.address")}
            hint={t(ownServer ? "research.searxngHint" : "research.addressHint")}
            placeholder={ownServer ? "http://localhost:8080" : undefined}
            required={ownServer}
            value={address}
            onChange={({ target }) => setAddress(target.value)}
          />
          <TextField
            type="password"
            autoComplete="new-password"
            label={t("research.key")}
            hint={t(keyHints[losesKey ? "lost" : hadKey ? "stored" : "none"])}
            value={key}
            onChange={({ target }) => setKey(target.value)}
          />
        </>
      )}
      <Failure error={act.error} />
      {act.data && (
        <Callout tone={act.data.results ? "good" : "warn"}>{t("research.tested", { count: act.data.results })}</Callout>
      )}
      {(kind || saved) && (
        <DialogActions>
          {kind && (
            <Button busy={act.isPending && act.variables === "test"} onClick={() => act.mutate("test")}>
              {t("research.test")}
            </Button>
          )}
          {changed && (
            <Button type="submit" variant="primary" busy={act.isPending && act.variables === "save"}>
              {t("ui.save")}
            </Button>
          )}
        </DialogActions>
      )}
    </Form>
  );
}

function PrivateHosts({ saved }: { saved: string[] }) {
  return (
    <Section title={t("research.privateHosts")} description={t("research.privateHostsText")}>
      <FormCard submit={(field) => editSettings({ web: { private_hosts: splitList(field("hosts")) } })}>
        <HostList label={t("network.hosts")} hint={t("research.allowedHostsHint")} saved={saved} />
      </FormCard>
    </Section>
  );
}
