import { useMutation, useQuery } from "@tanstack/react-query";
import { Blocks, Plus } from "lucide-react";
import { useState } from "react";
import { settingsQuery, useEditSettings } from "@/admin/api";
import { api, ok } from "@/api/client";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Empty, Failure, Loaded } from "@/ui/Feedback";
import { Form, TextArea } from "@/ui/Field";
import { Rows, Section, SwitchRow } from "@/ui/Settings";
import { refreshServers, serversQuery } from "./adminApi";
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
      {adding && <Paste onClose={() => setAdding(false)} />}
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
      </Rows>
    )
  );
}

function Paste({ onClose }: { onClose: () => void }) {
  const add = useMutation({
    mutationFn: (text: string) => ok(api.POST("/admin/mcp-servers/import", { body: { text } })).then(refreshServers),
    onSuccess: onClose,
    meta: { inline: true },
  });
  return (
    <Dialog sticky width="md" title={t("mcp.add")} description={t("mcp.pasteText")} onClose={onClose}>
      <Form onSubmit={(field) => add.mutate(field("text"))}>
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
        <Failure error={add.error} />
        <DialogActions>
          <Button onClick={onClose}>{t("ui.cancel")}</Button>
          <Button type="submit" variant="primary" busy={add.isPending}>
            {t("ui.add")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
