import "./texts";
import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { t } from "@/i18n";
import { formatDay } from "@/i18n/format";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { Badge, Empty, Loaded } from "@/ui/Feedback";
import { SelectField, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";

/** A person's own, the site's for commands, or those of package indexes. */
type Whose = "own" | "site" | "index";
type Recipe = Api["CredentialRecipe"];

const usualHosts: Partial<Record<Recipe, string>> = { github: "github.com", gitlab: "gitlab.com" };
const routeOf = (whose: Whose) => (whose === "own" ? "/me/credentials" : "/admin/credentials");
const shortened = (hosts: string[]) => hosts.map((host) => host.replace(/:443$/, "")).join(", ");

/** `granted` is for a page on which the list of hosts can change. */
export function Credentials({ whose, granted }: { whose: Whose; granted?: string[] }) {
  const query = useQuery({ queryKey: ["credentials", routeOf(whose)], queryFn: () => ok(api.GET(routeOf(whose))) });
  const [adding, setAdding] = useState(false);
  const add = (
    <Button icon={Plus} onClick={() => setAdding(true)}>
      {t("credentials.add")}
    </Button>
  );
  return (
    <Section title={t(`credentials.title_${whose}`)} description={t(`credentials.text_${whose}`)} action={add}>
      <Loaded query={query}>
        {({ items, of_site, granted: listed }) => {
          const shown = items.filter(({ for_packages }) => for_packages === (whose === "index"));
          return (
            <Rows>
              {shown.length + of_site.length === 0 && <Empty icon={KeyRound} title={t("credentials.none")} />}
              {shown.map((it) => (
                <Credential key={it.id} credential={it} granted={granted ?? listed} whose={whose} />
              ))}
              {of_site.map((it) => (
                <Credential key={it.id} credential={it} granted={listed} />
              ))}
            </Rows>
          );
        }}
      </Loaded>
      {adding && <AddDialog whose={whose} onClose={() => setAdding(false)} />}
    </Section>
  );
}

interface CredentialProps {
  credential: Api["Credential"];
  granted: string[];
  /** Absent if the reader cannot remove it. */
  whose?: Whose;
}

function Credential({ credential, granted, whose }: CredentialProps) {
  const { id, hosts, path, recipe, header, for_packages, created_at } = credential;
  const unused = for_packages ? [] : hosts.filter((host) => !granted.includes(host));
  const askRemove = (whose: Whose) =>
    ask({
      title: t("credentials.removeTitle", { host: shortened(hosts) }),
      text: t("credentials.removeText"),
      confirm: t("credentials.remove"),
      danger: true,
      run: () => ok(api.DELETE(`${routeOf(whose)}/{id}`, withId(id))).finally(() => refresh("credentials")),
    });
  const description = (
    <>
      {[recipe === "header" ? header : t(`credentials.recipe_${recipe}`), path, formatDay(created_at)]
        .filter(Boolean)
        .join(" · ")}
      {unused.length > 0 && <p className="text-warn">{t("credentials.notGranted", { hosts: shortened(unused) })}</p>}
    </>
  );
  return (
    <Row title={<span className="font-mono text-sm">{shortened(hosts)}</span>} description={description}>
      {whose ? (
        <Button size="sm" onClick={() => askRemove(whose)}>
          {t("credentials.remove")}
        </Button>
      ) : (
        <Badge>{t("credentials.ofSite")}</Badge>
      )}
    </Row>
  );
}

function AddDialog({ whose, onClose }: { whose: Whose; onClose: () => void }) {
  const for_packages = whose === "index";
  const recipes: Recipe[] = for_packages ? ["bearer", "header"] : ["github", "gitlab", "bearer", "header"];
  const [recipe, setRecipe] = useState<Recipe>(for_packages ? "bearer" : "github");
  const submit = async (field: (name: string) => string) => {
    const typed = { host: field("host"), path: field("path"), header: field("header"), value: field("value") };
    await ok(api.POST(routeOf(whose), { body: { ...typed, recipe, for_packages } }));
    await refresh("credentials");
  };
  const plain = { spellCheck: false, autoComplete: "off", autoCapitalize: "none" };
  return (
    <FormDialog title={t("credentials.add")} submit={submit} onClose={onClose}>
      <SelectField
        label={t("credentials.kind")}
        value={recipe}
        onChange={({ target }) => setRecipe(target.value as Recipe)}
      >
        {recipes.map((it) => (
          <option key={it} value={it}>
            {t(`credentials.recipe_${it}`)}
          </option>
        ))}
      </SelectField>
      <TextField
        {...plain}
        name="host"
        label={t("credentials.host")}
        placeholder={usualHosts[recipe] ?? "api.example.com"}
        required={!usualHosts[recipe]}
      />
      <TextField {...plain} name="path" label={t("credentials.path")} hint={t("credentials.pathHint")} />
      {recipe === "header" && (
        <TextField {...plain} name="header" label={t("credentials.header")} placeholder="Authorization" />
      )}
      <TextField
        name="value"
        type="password"
        autoComplete="new-password"
        label={t(recipe === "header" ? "credentials.value" : "credentials.token")}
        hint={t("credentials.tokenHint")}
        required
      />
    </FormDialog>
  );
}
