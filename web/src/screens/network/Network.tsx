import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Cable, RefreshCw } from "lucide-react";
import { type Api, api, ok } from "@/api/client";
import { t } from "@/i18n";
import { formatBytes, formatMoment, splitList } from "@/i18n/format";
import { editSettings, settingsQuery } from "@/screens/admin/api";
import { Credentials } from "@/screens/credentials/Credentials";
import { IconButton } from "@/ui/Button";
import { Badge, Empty, Loaded, More } from "@/ui/Feedback";
import { FormCard } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import { HostList } from "./HostList";

const PAGE_SIZE = 50;
const tones = { connected: "good", refused: "warn", failed: "bad" } as const;

export default function Network() {
  return (
    <Loaded query={useQuery(settingsQuery)}>
      {({ commands }) => (
        <>
          <Section title={t("network.forCommands")} description={t("network.forCommandsText")}>
            <FormCard submit={(field) => editSettings({ commands: { network_hosts: splitList(field("hosts")) } })}>
              <HostList label={t("network.hosts")} saved={commands.network_hosts} />
            </FormCard>
          </Section>
          <Credentials whose="site" granted={commands.network_hosts} />
          <Connections />
        </>
      )}
    </Loaded>
  );
}

function Connections() {
  const query = useInfiniteQuery({
    queryKey: ["admin", "connections"],
    queryFn: async ({ pageParam: before }) =>
      (await ok(api.GET("/admin/connections", { params: { query: { before } } }))).items,
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page[PAGE_SIZE - 1]?.id,
    staleTime: 0,
  });
  const refresh = <IconButton icon={RefreshCw} label={t("network.refresh")} onClick={() => query.refetch()} />;
  return (
    <Section title={t("network.connections")} description={t("network.connectionsText")} action={refresh}>
      <Loaded query={query}>
        {({ pages }) => (
          <Rows>
            {pages[0]?.length === 0 && <Empty icon={Cable} title={t("network.noConnections")} />}
            {pages.flat().map((connection) => (
              <Connection key={connection.id} {...connection} />
            ))}
          </Rows>
        )}
      </Loaded>
      <More query={query} />
    </Section>
  );
}

function Connection({ host, purpose, username, created_at, outcome, sent, received }: Api["LoggedConnection"]) {
  const traffic =
    sent + received > 0 && t("network.traffic", { sent: formatBytes(sent), received: formatBytes(received) });
  const facts = [t(`network.by_${purpose}`), username, formatMoment(created_at), traffic];
  return (
    <Row
      title={host ? <span className="font-mono text-sm">{host}</span> : t("network.erasedHost")}
      description={facts.filter(Boolean).join(" · ")}
    >
      <Badge tone={tones[outcome]}>{t(`network.${outcome}`)}</Badge>
    </Row>
  );
}
