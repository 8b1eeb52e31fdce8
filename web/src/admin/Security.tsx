import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { t } from "@/i18n";
import { buttonClass } from "@/ui/Button";
import { Badge, Loaded } from "@/ui/Feedback";
import { Row, Rows, Section, SwitchRow } from "@/ui/Settings";
import { AudienceLink, useAudienceName } from "./Audience";
import { type Settings, sandboxQuery, settingsQuery, useEditSettings } from "./api";
import { SelfCheck } from "./SelfCheck";

export default function Security() {
  const report = useQuery(sandboxQuery).data;
  return (
    <>
      <Section title={t("admin.selfCheck")} description={t("admin.selfCheckText")}>
        <SelfCheck />
        {report && (
          <p className="text-faint text-sm">
            {t("admin.execd", { version: report.version, running: report.running, queued: report.queued })}
          </p>
        )}
      </Section>
      <Section title={t("admin.switchedOn")} description={t("admin.switchedOnText")}>
        <Loaded query={useQuery(settingsQuery)}>{(settings) => <Capabilities {...settings} />}</Loaded>
      </Section>
    </>
  );
}

function Capabilities(settings: Settings) {
  const { commands, web } = settings;
  const edit = useEditSettings();
  const audience = useAudienceName(commands.only);
  const asking = t(commands.always_ask ? "admin.asksAlways" : commands.confirm ? "admin.asksFirst" : "admin.asksNever");
  const webAudience = useAudienceName(web.only);
  return (
    <Rows>
      <WithPage
        title={t("admin.commands")}
        href="/admin/commands"
        on={commands.enabled}
        description={commands.enabled ? `${audience} · ${asking}` : t("admin.commandsOff")}
      />
      <WithPage
        title={t("research.title")}
        href="/admin/web"
        on={web.enabled}
        description={web.enabled ? webAudience : t("admin.webOff")}
      />
      {(["files", "conversion", "skills", "projects", "subagents"] as const).map((name) => (
        <SwitchRow
          key={name}
          title={t(`composer.${name}`)}
          description={
            <>
              {t(`admin.${name}Text`)}
              {settings[name].enabled && (
                <p className="mt-0.5">
                  {t("admin.onFor")}{" "}
                  <AudienceLink
                    title={t(`admin.${name}Audience`)}
                    only={settings[name].only}
                    onChange={(only) => edit.mutateAsync({ [name]: { only } })}
                  />
                </p>
              )}
            </>
          }
          checked={settings[name].enabled}
          onChange={(enabled) => edit.mutate({ [name]: { enabled } })}
        />
      ))}
    </Rows>
  );
}

/** A capability that is changed on a page of its own. */
function WithPage({ title, description, on, href }: { title: string; description: string; on: boolean; href: string }) {
  const heading = (
    <span className="flex items-center gap-2">
      {title}
      <Badge tone={on ? "good" : "neutral"}>{t(on ? "ui.on" : "ui.off")}</Badge>
    </span>
  );
  return (
    <Row title={heading} description={description}>
      <Link href={href} className={buttonClass({ size: "sm" })}>
        {t("admin.change")}
      </Link>
    </Row>
  );
}
