import { useMutation, useQuery } from "@tanstack/react-query";
import { MonitorCheck } from "lucide-react";
import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Callout, Loaded } from "@/ui/Feedback";
import { createProvider, localServersQuery, presetsQuery, providersQuery, refreshProviders } from "./api";
import { ProviderForm, type Start } from "./ProviderForm";

const custom: Start = { name: "", kind: "openai-chat", base_url: "" };

/** A choice of servers found on this machine and of presets, then the form. */
export function AddProvider({ onDone }: { onDone?: () => void }) {
  const [start, setStart] = useState<Start>();
  const presets = useQuery(presetsQuery);
  const added = useQuery(providersQuery).data;
  const found = useQuery(localServersQuery).data?.filter((server) =>
    added?.every(({ base_url }) => base_url !== server.base_url),
  );
  if (start) return <ProviderForm start={start} onDone={onDone} onCancel={() => setStart(undefined)} />;

  const tiles = (title: string, choices: (Start & { label: string })[]) => (
    <div>
      <h2 className="mb-2 font-medium text-faint text-sm">{title}</h2>
      <div className="grid grid-cols-2 gap-2 sm:grid-cols-3">
        {choices.map((choice) => (
          <button
            key={choice.label}
            type="button"
            onClick={() => setStart(choice)}
            className="card h-11 truncate px-3.5 text-left font-medium transition-colors hover:border-accent"
          >
            {choice.label}
          </button>
        ))}
      </div>
    </div>
  );
  return (
    <Loaded query={presets}>
      {(all) => (
        <div className="flex flex-col gap-5">
          {found?.map((server) => (
            <Found key={server.name} server={server} onDone={onDone} />
          ))}
          {tiles(
            t("providers.hosted"),
            all.filter(({ local }) => !local),
          )}
          {tiles(t("providers.own"), [...all.filter(({ local }) => local), { ...custom, label: t("providers.other") }])}
        </div>
      )}
    </Loaded>
  );
}

function Found({ server: { label, ...server }, onDone }: { server: Api["LocalServer"]; onDone?: () => void }) {
  const add = useMutation({
    mutationFn: () => createProvider(server),
    onSuccess: () => refreshProviders().then(onDone),
  });
  const action = (
    <Button
      size="sm"
      variant="primary"
      busy={add.isPending}
      disabled={server.models.length === 0}
      onClick={() => add.mutate()}
    >
      {t("providers.use", { label })}
    </Button>
  );
  return (
    <Callout tone="good" icon={MonitorCheck} action={action}>
      {t("providers.found", { label, count: server.models.length })}
    </Callout>
  );
}
