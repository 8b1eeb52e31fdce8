import { useQuery } from "@tanstack/react-query";
import { Blocks, Plus } from "lucide-react";
import { useState } from "react";
import { api, ok } from "@/api/client";
import { isBusy, refreshServers, serversQuery } from "@/api/mcpAdmin";
import { t } from "@/i18n";
import { AudienceRow } from "@/screens/admin/Audience";
import { settingsQuery, useEditSettings } from "@/screens/admin/api";
import { Button } from "@/ui/Button";
import { Empty, Loaded } from "@/ui/Feedback";
import { TextArea } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Rows, Section, SwitchRow } from "@/ui/Settings";
import { needsConfirming, ReadingTools } from "./ReadingTools";
import { ServerCard } from "./ServerCard";

const EXAMPLE = `{
  "mcpServers": {
    "time": { "command": "uvx", "args": ["mcp-server-time"] },
    "wiki": { "url": "https://wiki.example.com/mcp" }
  }
}`;

export default function Servers() {
  const [adding, setAdding] = useState(false);
  const servers = useQuery(serversQuery);
  const [addedIds, setAddedIds] = useState<string[]>([]);
  const added = servers.data?.filter(({ id }) => addedIds.includes(id)) ?? [];
  const toConfirm = !adding && !added.some(isBusy) && added.some(({ tools }) => tools.length > 0);
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      {t("mcp.add")}
    </Button>
  );
  return (
    <>
      <Section title={t("mcp.servers")} description={t("mcp.text")} action={add}>
        <Loaded query={servers}>
          {(servers) =>
            servers.length > 0 ? (
              servers.map((server) => <ServerCard key={server.id} server={server} />)
            ) : (
              <Rows>
                <Empty icon={Blocks} title={t("mcp.none")} text={t("mcp.noneText")} />
              </Rows>
            )
          }
        </Loaded>
      </Section>
      <SiteSwitch />
      {adding && <Paste onAdded={(ids) => setAddedIds([...addedIds, ...ids])} onClose={() => setAdding(false)} />}
      {toConfirm && <ReadingTools servers={added.filter(needsConfirming)} onClose={() => setAddedIds([])} />}
    </>
  );
}

function SiteSwitch() {
  const edit = useEditSettings();
  const mcp = useQuery(settingsQuery).data?.mcp;
  return (
    mcp && (
      <Rows>
        <SwitchRow
          title={t("mcp.siteSwitch")}
          description={t("mcp.siteSwitchText")}
          checked={mcp.enabled}
          onChange={(enabled) => edit.mutate({ mcp: { enabled } }, { onSuccess: refreshServers })}
        />
        {mcp.enabled && (
          <AudienceRow title={t("mcp.who")} only={mcp.only} onChange={(only) => edit.mutateAsync({ mcp: { only } })} />
        )}
      </Rows>
    )
  );
}

function Paste({ onAdded, onClose }: { onAdded: (ids: string[]) => void; onClose: () => void }) {
  const add = async (text: string) => {
    const { items } = await ok(api.POST("/admin/mcp-servers/import", { body: { text } }));
    await refreshServers();
    onAdded(items.map(({ id }) => id));
  };
  return (
    <FormDialog
      width="md"
      title={t("mcp.add")}
      description={t("mcp.pasteText")}
      confirm={t("ui.add")}
      submit={(field) => add(field("text"))}
      onClose={onClose}
    >
      <TextArea
        name="text"
        label={t("mcp.paste")}
        hint={t("mcp.pasteHint")}
        placeholder={EXAMPLE}
        rows={11}
        mono
        required
        spellCheck={false}
        autoComplete="off"
      />
    </FormDialog>
  );
}
