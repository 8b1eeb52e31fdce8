import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, ok, refresh } from "@/api/client";
import { accountQuery, useSession } from "@/api/session";
import { ssoProblem } from "@/api/ssoProblem";
import { fromServer, t } from "@/i18n";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { Badge, Failure, Loaded } from "@/ui/Feedback";
import { TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import { Copyable, ShownOnce } from "./dialogs";
import { Logins } from "./Logins";
import { Password } from "./Password";
import { Tokens } from "./Tokens";

export default function Access() {
  const own = useQuery(accountQuery);
  return (
    <>
      <Section title={t("accounts.waysIn")}>
        <Failure error={ssoProblem && new Error(fromServer(ssoProblem.message))} />
        <Loaded query={own}>
          {(account) => (
            <Rows>
              {account.has_password && <Password />}
              {account.has_password && <TwoStep {...account} />}
              <Connection {...account} />
            </Rows>
          )}
        </Loaded>
      </Section>
      <Logins />
      <Tokens />
    </>
  );
}

/** Makes a click handler that asks for the password first. */
const withPassword = (title: string, run: (options: { body: { password: string } }) => Promise<unknown>) => () =>
  ask({
    title,
    field: { label: t("settings.currentPassword"), type: "password", autoComplete: "current-password" },
    confirm: t("accounts.continue"),
    run: (password) => run({ body: { password } }).then(() => refresh("me")),
  });

function TwoStep({ has_totp, recovery_codes_left }: Api["OwnAccount"]) {
  const [enrolment, setEnrolment] = useState<Api["Enrolment"]>();
  const [codes, setCodes] = useState<{ items: string[] }>();
  const begin = withPassword(t("accounts.twoStep"), (own) => ok(api.POST("/me/totp", own)).then(setEnrolment));
  const turnOff = withPassword(t("accounts.twoStepOff"), (own) => ok(api.POST("/me/totp/off", own)));
  const renew = withPassword(t("accounts.renew"), (own) => ok(api.POST("/me/totp/recovery-codes", own)).then(setCodes));
  const confirm = async (field: (name: string) => string) => {
    setCodes(await ok(api.POST("/me/totp/confirm", { body: { code: field("code") } })));
    refresh("me");
  };
  return (
    <>
      <Row title={t("accounts.twoStep")} description={t("accounts.twoStepText")}>
        {has_totp && <Badge tone="good">{t("ui.on")}</Badge>}
        <Button size="sm" onClick={has_totp ? turnOff : begin}>
          {t(has_totp ? "accounts.turnOff" : "accounts.setUp")}
        </Button>
      </Row>
      {has_totp && (
        <Row title={t("accounts.recovery")} description={t("accounts.recoveryLeft", { count: recovery_codes_left })}>
          <Button size="sm" onClick={renew}>
            {t("accounts.renew")}
          </Button>
        </Row>
      )}
      {enrolment && (
        <FormDialog
          title={t("accounts.scan")}
          description={t("accounts.scanText")}
          confirm={t("accounts.turnOn")}
          submit={confirm}
          onClose={() => setEnrolment(undefined)}
        >
          {/* Black on white with a margin in either theme, as scanners expect. */}
          <svg
            role="img"
            aria-label={t("accounts.qr")}
            viewBox={`-4 -4 ${enrolment.qr_size + 8} ${enrolment.qr_size + 8}`}
            shapeRendering="crispEdges"
            className="mx-auto size-52 shrink-0 rounded-lg bg-[#fff]"
          >
            <path d={enrolment.qr_path} fill="#000" />
          </svg>
          <Copyable text={enrolment.secret} />
          <TextField name="code" label={t("auth.code")} inputMode="numeric" autoComplete="one-time-code" required />
        </FormDialog>
      )}
      {codes && (
        <ShownOnce
          title={t("accounts.recovery")}
          text={t("accounts.recoveryText")}
          value={codes.items.join("\n")}
          onClose={() => setCodes(undefined)}
        />
      )}
    </>
  );
}

function Connection({ has_sso, has_password }: Api["OwnAccount"]) {
  const name = useSession().sso;
  if (!name && !has_sso) return null;
  const action = t(has_sso ? "accounts.disconnect" : "accounts.connect");
  const change = withPassword(action, async (own) =>
    has_sso
      ? ok(api.POST("/me/sso/disconnect", own))
      : location.assign((await ok(api.POST("/me/sso/connect", own))).url),
  );
  return (
    <Row title={name ?? t("accounts.sso")} description={t(has_sso ? "accounts.connected" : "accounts.notConnected")}>
      {has_password && (
        <Button size="sm" onClick={change}>
          {action}
        </Button>
      )}
    </Row>
  );
}
