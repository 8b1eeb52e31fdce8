import { useMutation, useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { t } from "@/i18n";
import { formatDay, formatMoment } from "@/lib/format";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { Badge, Failure, Loaded } from "@/ui/Feedback";
import { SelectField, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import { ShownOnce } from "./dialogs";

// In order: each of these also claims to be the ones after it.
const browsers = { Edg: "Edge", OPR: "Opera", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const systems = { iPhone: "iOS", iPad: "iPadOS", Android: "Android", Mac: "macOS", Windows: "Windows", Linux: "Linux" };

function browserName(agent: string) {
  const named = (marks: Record<string, string>) => Object.entries(marks).find(([mark]) => agent.includes(mark))?.[1];
  return [named(browsers), named(systems)].filter(Boolean).join(" · ") || agent || t("accounts.unknownBrowser");
}

const lastUse = ({ used_at }: Api["Login"]) =>
  used_at ? t("accounts.used", { moment: formatMoment(used_at) }) : t("accounts.neverUsed");

export function Logins() {
  const logins = useQuery({ queryKey: ["me", "logins"], queryFn: () => ok(api.GET("/me/logins")) });
  const end = useMutation({
    mutationFn: (id: string) => ok(api.DELETE("/me/logins/{id}", withId(id))),
    onSettled: () => refresh("me"),
  });
  return (
    <Section title={t("accounts.logins")} description={t("accounts.loginsText")}>
      <Loaded query={logins}>
        {({ items }) => (
          <Rows>
            {items.map((login) => (
              <Row key={login.id} title={browserName(login.label)} description={`${login.address} · ${lastUse(login)}`}>
                {login.current ? (
                  <Badge tone="good">{t("accounts.thisBrowser")}</Badge>
                ) : (
                  <Button size="sm" onClick={() => end.mutate(login.id)}>
                    {t("accounts.endLogin")}
                  </Button>
                )}
              </Row>
            ))}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

const revoke = ({ id, label }: Api["Login"]) =>
  ask({
    title: t("accounts.revokeTitle", { name: label }),
    text: t("accounts.revokeText"),
    confirm: t("accounts.revoke"),
    danger: true,
    run: () => ok(api.DELETE("/me/tokens/{id}", withId(id))).then(() => refresh("me")),
  });

export function Tokens() {
  const tokens = useQuery({ queryKey: ["me", "tokens"], queryFn: () => ok(api.GET("/me/tokens")) });
  const [making, setMaking] = useState(false);
  const [made, setMade] = useState("");
  const submit = async (field: (name: string) => string) => {
    setMade((await ok(api.POST("/me/tokens", { body: { name: field("name"), days: Number(field("days")) } }))).token);
    refresh("me");
  };
  const make = (
    <Button icon={Plus} onClick={() => setMaking(true)}>
      {t("accounts.newToken")}
    </Button>
  );
  return (
    <Section title={t("accounts.tokens")} description={t("accounts.tokensText")} action={make}>
      <Failure error={tokens.error} retry={tokens.refetch} />
      {!!tokens.data?.items.length && (
        <Rows>
          {tokens.data.items.map((token) => (
            <Row
              key={token.id}
              title={token.label}
              description={`${lastUse(token)} · ${t("accounts.expires", { day: formatDay(token.expires_at) })}`}
            >
              <Button size="sm" onClick={() => revoke(token)}>
                {t("accounts.revoke")}
              </Button>
            </Row>
          ))}
        </Rows>
      )}
      {making && (
        <FormDialog
          title={t("accounts.newToken")}
          confirm={t("accounts.makeToken")}
          submit={submit}
          onClose={() => setMaking(false)}
        >
          <TextField name="name" label={t("accounts.name")} autoComplete="off" required />
          <SelectField name="days" label={t("accounts.lifetime")} defaultValue={90}>
            {[7, 30, 90, 365].map((days) => (
              <option key={days} value={days}>
                {t("accounts.days", { days })}
              </option>
            ))}
          </SelectField>
        </FormDialog>
      )}
      {made && (
        <ShownOnce
          title={t("accounts.token")}
          text={t("accounts.tokenText")}
          value={made}
          onClose={() => setMade("")}
        />
      )}
    </Section>
  );
}
