import { useQuery } from "@tanstack/react-query";
import { t } from "@/i18n";
import { splitList } from "@/i18n/format";
import { editSettings, type Settings, settingsQuery, useEditSettings } from "@/screens/admin/api";
import { Loaded } from "@/ui/Feedback";
import { TextField } from "@/ui/Field";
import { FormCard } from "@/ui/forms";
import { Rows, Section, SwitchRow } from "@/ui/Settings";
import { HostList } from "./HostList";
import { SitePython } from "./SitePython";

export default function Packages() {
  const edit = useEditSettings();
  return (
    <Loaded query={useQuery(settingsQuery)}>
      {({ packages }) => (
        <>
          <SitePython />
          <Section title={t("network.inChats")}>
            <Rows>
              <SwitchRow
                title={t("network.allowInstalls")}
                description={t("network.allowInstallsText")}
                checked={packages.in_chats}
                onChange={(in_chats) => edit.mutate({ packages: { in_chats } })}
              />
            </Rows>
          </Section>
          <Indexes saved={packages} />
        </>
      )}
    </Loaded>
  );
}

function Indexes({ saved }: { saved: Settings["packages"] }) {
  const save = (field: (name: string) => string) => {
    const [python_index, npm_registry] = [field("pip").trim() || null, field("npm").trim() || null];
    const packages = { python_index, npm_registry, file_hosts: splitList(field("hosts")) };
    return editSettings({ packages });
  };
  return (
    <Section title={t("network.indexes")} description={t("network.indexesText")}>
      <FormCard submit={save}>
        <TextField
          name="pip"
          label={t("network.pythonIndex")}
          placeholder={t("network.asConfigured", { tool: "pip" })}
          defaultValue={saved.python_index ?? ""}
        />
        <TextField
          name="npm"
          label={t("network.npmRegistry")}
          placeholder={t("network.asConfigured", { tool: "npm" })}
          defaultValue={saved.npm_registry ?? ""}
        />
        <HostList label={t("network.fileHosts")} hint={t("network.fileHostsHint")} saved={saved.file_hosts} />
      </FormCard>
    </Section>
  );
}
