import { useQuery } from "@tanstack/react-query";
import { serversQuery } from "@/api/mcpAdmin";
import { t } from "@/i18n";
import { Badge, Loaded } from "@/ui/Feedback";
import { LinkRow, Rows, Section, SwitchRow } from "@/ui/Settings";
import { AudienceLink, useAudienceNames } from "./Audience";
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
      <Loaded query={useQuery(settingsQuery)}>
        {(settings) => (
          <>
            <Section title={t("admin.switchedOn")} description={t("admin.switchedOnText")}>
              <Powers {...settings} />
            </Section>
            <Section title={t("admin.inChat")} description={t("admin.inChatText")}>
              <ChatTools {...settings} />
            </Section>
          </>
        )}
      </Loaded>
    </>
  );
}

/** What runs code or leaves the host. Each is changed on a screen of its own. */
function Powers({ commands, packages, web, mcp }: Settings) {
  const nameOf = useAudienceNames();
  const asking = t(commands.always_ask ? "admin.asksAlways" : commands.confirm ? "admin.asksFirst" : "admin.asksNever");
  const servers = useQuery(serversQuery).data;
  const offered = servers?.filter(({ enabled }) => enabled && mcp.enabled) ?? [];
  const sharing = offered.map(({ name, everyone, shared_with }) => {
    const others = shared_with.length > 0 ? [nameOf(shared_with)] : [];
    return `${name}: ${everyone ? nameOf(null) : [t("admin.admins"), ...others].join(", ")}`;
  });
  if (mcp.only && sharing.length > 0) sharing.push(t("mcp.limitedTo", { names: nameOf(mcp.only) }));
  const hosts = commands.enabled ? commands.network_hosts : [];
  return (
    <Rows>
      <Power
        title={t("admin.commands")}
        href="/admin/commands"
        on={commands.enabled && `${nameOf(commands.only)} · ${asking}`}
        off={t("admin.commandsOff")}
      />
      <Power
        title={t("admin.installs")}
        href="/admin/packages"
        on={commands.enabled && packages.in_chats && `${nameOf(commands.only)} · ${t("admin.asksFirst")}`}
        off={t("admin.installsOff")}
      />
      <Power
        title={t("admin.commandNetwork")}
        href="/admin/network"
        on={hosts.length > 0 && `${hosts.join(", ")} · ${t("admin.asksAlways")}`}
        off={t("admin.commandNetworkOff")}
      />
      <Power
        title={t("research.title")}
        href="/admin/web"
        on={web.enabled && nameOf(web.only)}
        off={t("admin.webOff")}
      />
      {servers && <Power title={t("mcp.title")} href="/admin/mcp" on={sharing.join(" · ")} off={t("admin.mcpOff")} />}
    </Rows>
  );
}

function Power({ title, href, on, off }: { title: string; href: string; on: string | false; off: string }) {
  return (
    <LinkRow href={href} title={title} description={on || off}>
      <Badge tone={on ? "good" : "neutral"}>{t(on ? "ui.on" : "ui.off")}</Badge>
    </LinkRow>
  );
}

function ChatTools(settings: Settings) {
  const edit = useEditSettings();
  return (
    <Rows>
      {(["files", "conversion", "skills", "projects", "memory", "images", "subagents"] as const).map((name) => (
        <SwitchRow
          key={name}
          title={t(`composer.${name}`)}
          description={
            <>
              {t(`admin.${name}Text`)}
              {name === "images" && !settings.task_models.image && <p>{t("admin.imagesNeedModel")}</p>}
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
