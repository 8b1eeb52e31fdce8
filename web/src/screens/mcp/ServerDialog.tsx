import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { CONNECTIONS_PAGE } from "@/api/mcp";
import { editServer, foldersQuery, latestServer, type Server } from "@/api/mcpAdmin";
import { rebase } from "@/api/rebase";
import { publicAddress } from "@/api/session";
import { t } from "@/i18n";
import { splitList } from "@/i18n/format";
import "@/screens/network/gateway/texts";
import { type Header, Headers, headerChanges } from "@/screens/providers/Headers";
import { Checkbox, TextArea, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";

const tiedLines = (tied: Server["tied"] = []) =>
  tied.map(({ name, host, header }) => `${name} ${host} ${header === "authorization" ? "" : header}`.trim()).join("\n");

const readTied = (lines: string) =>
  lines
    .split("\n")
    .map(splitList)
    .flatMap(([name, host = "", header = "authorization"]) => (name ? [{ name, host, header }] : []));

/** What the dialog edits, as its fields hold it. */
const fieldsOf = ({
  launch,
  personal,
  tied,
  folders,
  client_id,
  timeout_seconds,
  idle_seconds,
  memory_mib,
}: Server) => ({
  personal,
  tied: tiedLines(tied),
  folders,
  client_id: client_id ?? "",
  timeout_seconds,
  idle_seconds,
  memory_mib,
  ...(launch.kind === "remote" ? { url: launch.url } : { command: launch.command, args: launch.args.join("\n") }),
});

export function ServerDialog({ server: live, onClose }: { server: Server; onClose: () => void }) {
  const [server] = useState(live);
  const { launch } = server;
  const [secrets, setSecrets] = useState<Header[]>(server.secrets.map((name) => ({ name, value: "", saved: true })));
  const [folders, setFolders] = useState(server.folders);
  const submit = async (field: (name: string) => string) => {
    const current = await latestServer(server);
    const merged = <T,>(typed: T) => rebase(fieldsOf(server), typed, fieldsOf(current));
    const changes = headerChanges(secrets, server.secrets);
    const common = merged({
      personal: splitList(field("personal")),
      timeout_seconds: Number(field("timeout")),
      idle_seconds: Number(field("idle")),
    });
    if (current.launch.kind === "remote") {
      const place = merged({ url: field("url"), client_id: field("client_id") });
      const client_secret = place.client_id ? field("secret") || null : "";
      return editServer(server.id, { ...common, ...place, client_secret, headers: changes });
    }
    const { args, tied, ...program } = merged({
      command: field("command"),
      args: field("args").replaceAll("\r\n", "\n"),
      tied: field("tied").replaceAll("\r\n", "\n"),
      folders,
      memory_mib: Number(field("memory")),
    });
    // An argument that holds a line break survives only if the list is left alone.
    const list = args === current.launch.args.join("\n") ? current.launch.args : args.split("\n").filter(Boolean);
    return editServer(server.id, { ...common, ...program, args: list, tied: readTied(tied), env: changes });
  };
  const variable = { name: t("mcp.variable"), add: t("mcp.addVariable"), remove: t("mcp.removeVariable") };
  const number = { type: "number", min: 1, required: true };
  return (
    <FormDialog width="md" title={server.name} description={t("mcp.editText")} submit={submit} onClose={onClose}>
      {launch.kind === "remote" ? (
        <TextField name="url" type="url" label={t("mcp.url")} defaultValue={launch.url} required />
      ) : (
        <>
          <TextField name="command" label={t("mcp.command")} defaultValue={launch.command} required />
          <TextArea
            name="args"
            label={t("mcp.args")}
            hint={t("mcp.argsHint")}
            defaultValue={launch.args.join("\n")}
            mono
          />
        </>
      )}
      <h3 className="font-medium text-sm">{t(launch.kind === "remote" ? "mcp.headers" : "mcp.env")}</h3>
      <Headers headers={secrets} onChange={setSecrets} words={launch.kind === "stdio" ? variable : undefined} />
      <TextField
        name="personal"
        label={t("mcp.personal")}
        hint={t("mcp.personalHint")}
        defaultValue={server.personal.join(", ")}
      />
      {launch.kind === "remote" ? (
        <div className="grid gap-3 sm:grid-cols-2">
          <TextField name="client_id" label={t("mcp.clientId")} defaultValue={server.client_id} autoComplete="off" />
          <TextField
            name="secret"
            type="password"
            autoComplete="new-password"
            label={t("mcp.clientSecret")}
            placeholder={server.has_client_secret ? t("providers.unchanged") : undefined}
          />
          <p className="wrap-anywhere -mt-1.5 text-faint text-sm sm:col-span-2">
            {t("mcp.clientHint", { url: publicAddress(CONNECTIONS_PAGE) })}
          </p>
        </div>
      ) : (
        <>
          <TextArea
            mono
            name="tied"
            rows={2}
            label={t("gateway.tied")}
            hint={t("gateway.tiedHint")}
            placeholder="API_TOKEN api.example.com:443"
            spellCheck={false}
            defaultValue={tiedLines(server.tied)}
          />
          <Folders chosen={folders} onChange={setFolders} />
        </>
      )}
      <div className="grid gap-3 sm:auto-cols-fr sm:grid-flow-col">
        <TextField {...number} name="timeout" label={t("mcp.timeout")} unit="s" defaultValue={server.timeout_seconds} />
        <TextField {...number} name="idle" label={t("mcp.idle")} unit="s" defaultValue={server.idle_seconds} />
        {launch.kind === "stdio" && (
          <TextField {...number} name="memory" label={t("mcp.memory")} unit="MiB" defaultValue={server.memory_mib} />
        )}
      </div>
    </FormDialog>
  );
}

function Folders({ chosen, onChange }: { chosen: string[]; onChange: (chosen: string[]) => void }) {
  const declared = useQuery(foldersQuery).data ?? [];
  // One that the operator has withdrawn stays listed, so that it can be taken off.
  const names = new Set([...declared.map(({ name }) => name), ...chosen]);
  return (
    <fieldset>
      <legend className="mb-1 font-medium text-sm">{t("mcp.folders")}</legend>
      {[...names].map((name) => {
        const folder = declared.find((folder) => folder.name === name);
        return (
          <Checkbox
            key={name}
            label={folder ? t(folder.writable ? "mcp.writable" : "mcp.readOnly", { path: folder.path }) : name}
            checked={chosen.includes(name)}
            onChange={({ target }) => onChange(target.checked ? [...chosen, name] : chosen.filter((it) => it !== name))}
          />
        );
      })}
      <p className="text-faint text-sm">{t("mcp.foldersHint")}</p>
    </fieldset>
  );
}
