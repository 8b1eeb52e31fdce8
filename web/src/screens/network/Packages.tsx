import { useQuery } from "@tanstack/react-query";
import { t } from "@/i18n";
import { splitList } from "@/i18n/format";
import { editSettings, type Settings, settingsQuery, useEditSettings } from "@/screens/admin/api";
import { Credentials } from "@/screens/credentials/Credentials";
import { Loaded } from "@/ui/Feedback";
import { TextField } from "@/ui/Field";
import { FormCard } from "@/ui/forms";
import { Rows, Section, SwitchRow } from "@/ui/Settings";
import { Rules } from "./gateway/Rules";
import { Taken } from "./gateway/Taken";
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
          <Credentials whose="index" />
          <Rules saved={packages} />
          <Taken />
        </>
      )}
    </Loaded>
  );
}

const indexes = [
  { name: "python_index", label: "network.pythonIndex", tool: "pip" },
  { name: "npm_registry", label: "network.npmRegistry", tool: "npm" },
  { name: "cargo_index", label: "gateway.cargoIndex", tool: "cargo" },
  { name: "go_proxy", label: "gateway.goProxy", tool: "Go" },
] as const;

function Indexes({ saved }: { saved: Settings["packages"] }) {
  const save = (field: (name: string) => string) => {
    const addresses = Object.fromEntries(indexes.map(({ name }) => [name, field(name).trim() || null]));
    return editSettings({ packages: { ...addresses, file_hosts: splitList(field("hosts")) } });
  };
  return (
    <Section title={t("network.indexes")} description={t("network.indexesText")}>
      <FormCard submit={save}>
        <div className="grid gap-3 sm:grid-cols-2">
          {indexes.map(({ name, label, tool }) => (
            <TextField
              key={`${name} ${saved[name]}`}
              name={name}
              label={t(label)}
              placeholder={t("network.asConfigured", { tool })}
              defaultValue={saved[name] ?? ""}
            />
          ))}
        </div>
        <HostList label={t("network.fileHosts")} hint={t("network.fileHostsHint")} saved={saved.file_hosts} />
      </FormCard>
    </Section>
  );
}
