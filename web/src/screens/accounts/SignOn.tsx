import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, ok, refresh } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { t } from "@/i18n";
import { splitList } from "@/i18n/format";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { DialogActions } from "@/ui/Dialog";
import { Badge, Callout, Failure, Loaded } from "@/ui/Feedback";
import { Checkbox, Form, SelectField, TextField } from "@/ui/Field";
import { Section } from "@/ui/Settings";
import { toast } from "@/ui/Toasts";
import { Copyable } from "./dialogs";

const ssoQuery = queryOptions({ queryKey: ["admin", "sso"], queryFn: () => ok(api.GET("/admin/sso")) });
const changed = () => Promise.all([refresh("admin", "sso"), refresh("session")]);
const fields = ["name", "issuer", "client_id", "scopes", "groups_claim", "required_group", "admin_group"] as const;

const RECIPES = {
  entra: { name: "Microsoft Entra ID", issuer: "https://login.microsoftonline.com/TENANT_ID/v2.0" },
  google: { name: "Google", issuer: "https://accounts.google.com" },
  keycloak: { name: "Keycloak", issuer: "https://HOST/realms/REALM" },
  authentik: { name: "Authentik", issuer: "https://HOST/application/o/SLUG/" },
};

function Recipes() {
  const [chosen, setChosen] = useState<keyof typeof RECIPES | "">("");
  return (
    <>
      <SelectField
        label={t("accounts.recipe")}
        value={chosen}
        onChange={({ target }) => setChosen(target.value as typeof chosen)}
      >
        <option value="">{t("accounts.noRecipe")}</option>
        {Object.entries(RECIPES).map(([key, { name }]) => (
          <option key={key} value={key}>
            {name}
          </option>
        ))}
      </SelectField>
      {chosen && (
        <Callout>
          <p>{t("accounts.recipeIssuer", { issuer: RECIPES[chosen].issuer })}</p>
          <p>{t(`accounts.recipe_${chosen}`)}</p>
        </Callout>
      )}
    </>
  );
}

export default function SignOn() {
  const saved = useQuery(ssoQuery);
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
    mutationFn: async (form: Api["SsoForm"]) => {
      const merged = rebase(options, form.options, (await latest(ssoQuery)).options);
      return ok(api.PUT("/admin/sso", { body: { ...form, options: merged } }));
    },
    onSuccess: () => changed().then(() => toast(t("ui.saved"))),
    meta: { inline: true },
  });
  const submit = (field: (name: string) => string) =>
    save.mutate({
      options: {
        ...Object.fromEntries(fields.map((name) => [name, field(name)])),
        create_accounts: !!field("create_accounts"),
        email_domains: splitList(field("email_domains")),
        trust_emails: !!field("trust_emails"),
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
      <Recipes />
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
      <TextField
        name="email_domains"
        label={t("accounts.emailDomains")}
        hint={t("accounts.emailDomainsHint")}
        defaultValue={options.email_domains?.join(", ")}
        autoComplete="off"
        autoCapitalize="none"
      />
      <Checkbox name="trust_emails" label={t("accounts.trustEmails")} defaultChecked={options.trust_emails} />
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
