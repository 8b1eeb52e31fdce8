import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, ok, patchBody, refresh } from "@/api/client";
import { CONNECTIONS_PAGE, connectionsQuery } from "@/api/mcp";
import { t } from "@/i18n";
import { SwitchRow } from "@/ui/Settings";
import type { OptionsProps } from "./Composer";

/** The servers whose tools this chat offers the model. */
export function ServerPicker({ options, onOptions, usable }: OptionsProps & { usable: boolean }) {
  const connections = useQuery(connectionsQuery).data ?? [];
  const chosen = options.mcp_servers ?? [];
  const remember = useMutation({
    mutationFn: (mcp_servers: string[]) => ok(api.PATCH("/me/preferences", { body: patchBody({ mcp_servers }) })),
    onSuccess: () => refresh("session"),
    scope: { id: "chosen servers" },
  });
  const choose = (mcp_servers: string[]) => {
    onOptions({ mcp_servers });
    remember.mutate(mcp_servers);
  };
  if (connections.length === 0) return null;
  return (
    <div className="-mx-4 mt-4 -mb-2 border-t *:py-1.5">
      <h3 className="mt-1.5 px-4 pb-0! font-semibold">{t("mcp.title")}</h3>
      {connections.map(({ id, name, tools, ready, problem }) => (
        <SwitchRow
          key={id}
          title={name}
          description={
            ready ? (
              t("mcp.tools", { count: tools.length })
            ) : (
              <Link href={CONNECTIONS_PAGE} className="link">
                {t(problem ? "mcp.notWorking" : "mcp.connectFirst")}
              </Link>
            )
          }
          disabled={!usable}
          checked={usable && chosen.includes(id)}
          onChange={(on) => choose(on ? [...chosen, id] : chosen.filter((other) => other !== id))}
        />
      ))}
    </div>
  );
}
