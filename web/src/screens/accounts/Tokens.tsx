import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { t } from "@/i18n";
import { formatDay } from "@/i18n/format";
import { fullAddress } from "@/lib/address";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/Feedback";
import { SelectField, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import { ShownOnce } from "./dialogs";
import { lastUse } from "./Logins";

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
    const body = { name: field("name"), days: Number(field("days")), scope: field("scope") as Api["TokenScope"] };
    setMade((await ok(api.POST("/me/tokens", { body }))).token);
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
              description={`${t(`accounts.scope_${token.scope}`)} · ${lastUse(token)} · ${t("accounts.expires", { day: formatDay(token.expires_at) })}`}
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
          <SelectField
            name="scope"
            label={t("accounts.scope")}
            hint={t("accounts.scopeHint", { address: fullAddress("/v1") })}
          >
            {(["all", "models"] as const).map((scope) => (
              <option key={scope} value={scope}>
                {t(`accounts.scope_${scope}`)}
              </option>
            ))}
          </SelectField>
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
