import { useMutation, useQuery } from "@tanstack/react-query";
import { type Api, api, ok, refresh } from "@/api/client";
import { t } from "@/i18n";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { DialogActions } from "@/ui/Dialog";
import { Badge, Failure, Loaded } from "@/ui/Feedback";
import { Checkbox, Form, TextField } from "@/ui/Field";
import { Section } from "@/ui/Settings";
import { toast } from "@/ui/Toasts";
import { Copyable } from "./dialogs";

const changed = () => Promise.all([refresh("admin", "sso"), refresh("session")]);
const fields = ["name", "issuer", "client_id", "scopes", "groups_claim", "required_group", "admin_group"] as const;

export default function SignOn() {
  const saved = useQuery({ queryKey: ["admin", "sso"], queryFn: () => ok(api.GET("/admin/sso")) });
  return (
    <Loaded query={saved}>
      {(sso) => (
        <>
          <Section title={t("accounts.register")} description={t("accounts.registerText")}>
            <Copyable text={sso.redirect_uri} />
          </Section>
          <Section
            title={t("accounts.provider")}
            description={t("accounts.providerText")}
            action={<Badge tone={sso.enabled ? "good" : "neutral"}>{t(sso.enabled ? "ui.on" : "ui.off")}</Badge>}
          >
            <Provider key={JSON.stringify(sso)} {...sso} />
          </Section>
        </>
      )}
    </Loaded>
  );
}

function Provider({ enabled, options, has_client_secret }: Api["SsoView"]) {
  const save = useMutation({
    mutationFn: (body: Api["SsoForm"]) => ok(api.PUT("/admin/sso", { body })),
    onSuccess: () => changed().then(() => toast(t("ui.saved"))),
    meta: { inline: true },
  });
  const submit = (field: (name: string) => string) =>
    save.mutate({
      options: {
        ...Object.fromEntries(fields.map((name) => [name, field(name)])),
        create_accounts: !!field("create_accounts"),
      },
      client_secret: field("client_secret") || null,
    });
  const turnOff = () =>
    ask({
      title: t("accounts.ssoOffTitle"),
      text: t("accounts.ssoOffText"),
      confirm: t("accounts.turnOff"),
      danger: true,
      run: () => ok(api.DELETE("/admin/sso")).then(changed),
    });
  const text = (name: (typeof fields)[number], hint?: string) => (
    <TextField
      name={name}
      label={t(name === "name" ? "accounts.buttonName" : `accounts.${name}`)}
      hint={hint}
      defaultValue={options[name]}
      required={!name.endsWith("_group")}
      autoComplete="off"
      autoCapitalize="none"
    />
  );
  return (
    <Form className="card p-4" onSubmit={submit}>
      {text("issuer", t("accounts.issuerHint"))}
      <div className="grid gap-4 sm:grid-cols-2">
        {text("client_id")}
        <TextField
          name="client_secret"
          label={t("accounts.client_secret")}
          placeholder={has_client_secret ? t("accounts.secretKept") : undefined}
          type="password"
          autoComplete="new-password"
        />
        {text("name")}
        {text("scopes")}
        {text("required_group", t("accounts.requiredGroupHint"))}
        {text("admin_group", t("accounts.adminGroupHint"))}
      </div>
      {text("groups_claim", t("accounts.groupsClaimHint"))}
      <Checkbox name="create_accounts" label={t("accounts.createAccounts")} defaultChecked={options.create_accounts} />
      <Failure error={save.error} />
      <DialogActions>
        {enabled && <Button onClick={turnOff}>{t("accounts.turnOff")}</Button>}
        <Button type="submit" variant="primary" busy={save.isPending}>
          {t("ui.save")}
        </Button>
      </DialogActions>
    </Form>
  );
}
