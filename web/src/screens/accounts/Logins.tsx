import { useMutation, useQuery } from "@tanstack/react-query";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { t } from "@/i18n";
import { formatMoment } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { Badge, Loaded } from "@/ui/Feedback";
import { Row, Rows, Section } from "@/ui/Settings";

// In order: each of these also claims to be the ones after it.
const browsers = { Edg: "Edge", OPR: "Opera", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const systems = { iPhone: "iOS", iPad: "iPadOS", Android: "Android", Mac: "macOS", Windows: "Windows", Linux: "Linux" };

function browserName(agent: string) {
  const named = (marks: Record<string, string>) => Object.entries(marks).find(([mark]) => agent.includes(mark))?.[1];
  return [named(browsers), named(systems)].filter(Boolean).join(" · ") || agent || t("accounts.unknownBrowser");
}

export const lastUse = ({ used_at }: Api["Login"]) =>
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
