import { useMutation, useQuery } from "@tanstack/react-query";
import { Cable } from "lucide-react";
import { useEffect } from "react";
import { api, ok, refresh, withId } from "@/api/client";
import { CONNECTIONS_PAGE, type Connection, connectionsQuery } from "@/api/mcp";
import { fromServer, t } from "@/i18n";
import { navigate } from "@/lib/address";
import { Credentials } from "@/screens/credentials/Credentials";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { Badge, Callout, Empty, Failure, Loaded } from "@/ui/Feedback";
import { Card, Row, Rows, Section } from "@/ui/Settings";
import { toast } from "@/ui/Toasts";

const tones = { ready: "good", failed: "bad", unconnected: "warn" } as const;

const refreshConnections = () => refresh("mcp");

export default function Connections() {
  return (
    <>
      <Servers />
      <Credentials whose="own" />
    </>
  );
}

function Servers() {
  const failure = useSignInAnswer();
  return (
    <Section title={t("mcp.yourServers")} description={t("mcp.connectionsText")}>
      <Failure error={failure} />
      <Loaded query={useQuery(connectionsQuery)}>
        {(connections) =>
          connections.length > 0 ? (
            connections.map((connection) => <ConnectionCard key={connection.id} connection={connection} />)
          ) : (
            <Rows>
              <Empty icon={Cable} title={t("mcp.noConnections")} text={t("mcp.noConnectionsText")} />
            </Rows>
          )
        }
      </Loaded>
    </Section>
  );
}

/** A server's sign-in page sends the browser back here. */
function useSignInAnswer() {
  const { mutate, error } = useMutation({
    mutationFn: (query: URLSearchParams) => {
      const { state = "", code, iss, error, error_description } = Object.fromEntries(query);
      const body = { state, code, iss, error, error_description };
      return ok(api.POST("/mcp-sign-in", { body })).finally(refreshConnections);
    },
    onSuccess: ({ name }) => toast(t("mcp.signedInTo", { name })),
    meta: { inline: true },
  });
  useEffect(() => {
    const query = new URLSearchParams(location.search);
    if (!query.has("state")) return;
    navigate(CONNECTIONS_PAGE, { replace: true });
    mutate(query);
  }, [mutate]);
  return error;
}

function ConnectionCard({ connection }: { connection: Connection }) {
  const { id, name, ready, problem, secrets, signed_in } = connection;
  const retry = useMutation({
    mutationFn: () =>
      ok(api.PATCH("/mcp-servers/{id}/connection", { ...withId(id), body: { secrets: {} } })).finally(
        refreshConnections,
      ),
    // The card shows the cause.
    meta: { inline: true },
  });
  const state = problem ? "failed" : ready ? "ready" : "unconnected";
  const signIn = useMutation({
    mutationFn: () => ok(api.POST("/mcp-servers/{id}/sign-in", withId(id))),
    onSuccess: ({ url }) => location.assign(url),
  });
  const askSecret = (secret: string) =>
    ask({
      title: t("mcp.secretFor", { name }),
      text: t("mcp.secretText"),
      field: {
        label: secret,
        type: "password",
        autoComplete: "new-password",
        hint: secret === "authorization" && t("mcp.bearerHint"),
      },
      confirm: t("ui.save"),
      run: (value) =>
        ok(
          api.PATCH("/mcp-servers/{id}/connection", { ...withId(id), body: { secrets: { [secret]: value } } }),
        ).finally(refreshConnections),
    });
  const askErase = () =>
    ask({
      title: t("mcp.eraseTitle", { name }),
      text: t("mcp.eraseText"),
      confirm: t("mcp.erase"),
      danger: true,
      run: () => ok(api.DELETE("/mcp-servers/{id}/connection", withId(id))).finally(refreshConnections),
    });
  const erase = (signed_in || connection.keeps_data || secrets.some(({ entered }) => entered)) && (
    <Button size="sm" onClick={askErase}>
      {t("mcp.erase")}
    </Button>
  );
  return (
    <Card
      name={name}
      badge={<Badge tone={tones[state]}>{t(`mcp.state_${state}`)}</Badge>}
      description={connection.tools.length > 0 && t("mcp.tools", { count: connection.tools.length })}
      actions={erase}
    >
      {problem && (
        <Callout
          tone="bad"
          className="rounded-none!"
          action={
            <Button size="sm" busy={retry.isPending} onClick={() => retry.mutate()}>
              {t("mcp.tryAgain")}
            </Button>
          }
        >
          {fromServer(problem)}
        </Callout>
      )}
      {connection.signs_in && (
        <Row title={t("mcp.account")} description={t(signed_in ? "mcp.signedIn" : "mcp.notSignedIn")}>
          <Button
            size="sm"
            variant={signed_in ? "plain" : "primary"}
            busy={signIn.isPending}
            onClick={() => signIn.mutate()}
          >
            {t(signed_in ? "mcp.signInAgain" : "mcp.signIn")}
          </Button>
        </Row>
      )}
      {secrets.map(({ name, entered }) => (
        <Row key={name} title={name} description={t(entered ? "mcp.entered" : "mcp.notEntered")}>
          <Button size="sm" variant={entered ? "plain" : "primary"} onClick={() => askSecret(name)}>
            {t(entered ? "mcp.replace" : "mcp.enter")}
          </Button>
        </Row>
      ))}
    </Card>
  );
}
