import { useMutation, useQuery } from "@tanstack/react-query";
import { Download, MoreHorizontal, Pencil, RotateCw, ScrollText, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { type Api, api, ok, withId } from "@/api/client";
import { CONNECTIONS_PAGE } from "@/api/mcp";
import { isBusy, logQuery, refreshServers, type Server, useEditServer, watched } from "@/api/mcpAdmin";
import { fromServer, t } from "@/i18n";
import { AudienceRow } from "@/screens/admin/Audience";
import { ask } from "@/ui/ask";
import { Button, buttonClass, IconButton, Spinner } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Badge, Callout, type Tone } from "@/ui/Feedback";
import { Menu, MenuItem } from "@/ui/Menu";
import { Card, Row, SwitchRow } from "@/ui/Settings";
import { LogDialog } from "./LogDialog";
import { ServerDialog } from "./ServerDialog";
import { Tools } from "./Tools";

const stateTones: Partial<Record<Api["McpState"], Tone>> = { ready: "good", failed: "bad", unconnected: "warn" };

export function ServerCard({ server }: { server: Server }) {
  const { id, name, launch, state } = server;
  const [dialog, setDialog] = useState<"edit" | "log">();
  const edit = useEditServer(server);
  const restart = useMutation({
    mutationFn: (update: boolean) =>
      watched(ok(api.POST("/admin/mcp-servers/{id}/restart", { ...withId(id), body: { update } }))),
  });
  const askDelete = () =>
    ask({
      title: t("mcp.deleteTitle", { name }),
      text: t("mcp.deleteText"),
      confirm: t("ui.delete"),
      danger: true,
      run: () => ok(api.DELETE("/admin/mcp-servers/{id}", withId(id))).finally(refreshServers),
    });
  const source = launch.kind === "remote" ? new URL(launch.url).host : (server.package ?? launch.command);
  const sessions = server.sessions > 0 && t("mcp.sessions", { count: server.sessions });
  const menu = (
    <Menu trigger={<IconButton icon={MoreHorizontal} label={t("ui.actionsFor", { name })} />}>
      <MenuItem icon={Pencil} onClick={() => setDialog("edit")}>
        {t("ui.edit")}
      </MenuItem>
      <MenuItem icon={ScrollText} onClick={() => setDialog("log")}>
        {t("mcp.log")}
      </MenuItem>
      <MenuItem icon={RotateCw} onClick={() => restart.mutate(false)}>
        {t("mcp.restart")}
      </MenuItem>
      {server.package && (
        <MenuItem icon={Download} onClick={() => restart.mutate(true)}>
          {t("mcp.update")}
        </MenuItem>
      )}
      <MenuItem icon={Trash2} danger onClick={askDelete}>
        {t("ui.delete")}
      </MenuItem>
    </Menu>
  );
  return (
    <Card
      name={name}
      badge={<Badge tone={stateTones[state]}>{t(`mcp.state_${state}`)}</Badge>}
      description={[t(`mcp.kind_${launch.kind}`), source, sessions].filter(Boolean).join(" · ")}
      actions={menu}
    >
      {isBusy(server) && <Progress id={id} />}
      {state === "failed" && (
        <Callout
          tone="bad"
          className="rounded-none!"
          action={
            <Button size="sm" onClick={() => setDialog("log")}>
              {t("mcp.log")}
            </Button>
          }
        >
          {fromServer(server.problem ?? "")}
        </Callout>
      )}
      {server.update_problem && (
        <Callout tone="warn" className="rounded-none!">
          {t("mcp.updateFailed", { cause: fromServer(server.update_problem) })}
        </Callout>
      )}
      {state === "unconnected" && (
        <Callout
          tone="warn"
          className="rounded-none!"
          action={
            <Link href={CONNECTIONS_PAGE} className={buttonClass({ size: "sm" })}>
              {t("mcp.connect")}
            </Link>
          }
        >
          {t("mcp.unconnectedText")}
        </Callout>
      )}
      <Tools server={server} />
      <SwitchRow title={t("mcp.enabled")} checked={server.enabled} onChange={(enabled) => edit.mutate({ enabled })} />
      <AudienceRow
        title={t("mcp.sharing")}
        only={server.everyone ? null : server.shared_with}
        onChange={(only) => edit.mutateAsync({ everyone: !only, shared_with: only ?? [] })}
      />
      <Hosts server={server} />
      {dialog === "edit" && <ServerDialog server={server} onClose={() => setDialog(undefined)} />}
      {dialog === "log" && <LogDialog server={server} onClose={() => setDialog(undefined)} />}
    </Card>
  );
}

function Progress({ id }: { id: string }) {
  const last = useQuery(logQuery(id)).data?.at(-1);
  return (
    <div role="status" className="flex items-center gap-3 px-4 py-3 text-soft">
      <Spinner />
      <span className="truncate font-mono text-sm">{last ? fromServer(last.text) : t("mcp.state_waiting")}</span>
    </div>
  );
}

function Hosts({ server }: { server: Server }) {
  const { launch, hosts, refused } = server;
  const edit = useEditServer(server);
  if (launch.kind === "remote" && hosts.length + refused.length === 0) return null;
  const askHost = (name?: string) =>
    ask({
      title: t("mcp.addHost"),
      text: t("mcp.addHostText"),
      field: {
        label: t("mcp.host"),
        placeholder: "api.example.com:443",
        ...(name && { defaultValue: `${name}:`, hint: t("mcp.portUnknown") }),
      },
      confirm: t("mcp.grant"),
      run: (host) => edit.mutateAsync({ hosts: [...hosts, host] }),
    });
  return (
    <div>
      <Row title={t("mcp.network")} description={t(hosts.length > 0 ? "mcp.onlyHosts" : "mcp.noHosts")}>
        <Button size="sm" onClick={() => askHost()}>
          {t("mcp.addHost")}
        </Button>
      </Row>
      {[...hosts, ...refused].map((host) => {
        const granted = hosts.includes(host);
        const verb = t(granted ? "mcp.revoke" : "mcp.grant");
        return (
          <div key={host} className="flex items-center gap-2 px-4 pb-3">
            <span className="wrap-anywhere font-mono text-sm">
              <Exact>{host}</Exact>
            </span>
            {!granted && <Badge tone="warn">{t("mcp.refused")}</Badge>}
            <Button
              size="sm"
              className="ml-auto"
              aria-label={`${verb} ${host}`}
              disabled={edit.isPending}
              onClick={() =>
                /:\d+$/.test(host)
                  ? edit.mutate({ hosts: granted ? hosts.filter((it) => it !== host) : [...hosts, host] })
                  : askHost(host)
              }
            >
              {verb}
            </Button>
          </div>
        );
      })}
    </div>
  );
}
