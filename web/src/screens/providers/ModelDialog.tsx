import { X } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, withId } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { t } from "@/i18n";
import { ModelSelect } from "@/screens/settings/ModelSelect";
import { IconButton } from "@/ui/Button";
import { Checkbox, TextArea, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { kinds, providersQuery, refreshProviders } from "./api";
import { numberIn, PriceFields, readPrices } from "./PriceFields";

const TRAITS = ["chat", "tools", "vision", "pdf", "effort", "effort_as_budget", "context_from_server"] as const;

function readExtra(text: string): Record<string, unknown> {
  try {
    const fields = JSON.parse(text.trim() || "{}");
    if (fields?.constructor === Object) return fields;
  } catch {}
  throw new Error(t("providers.badExtra"));
}

interface ModelDialogProps {
  provider: Api["Provider"];
  model: Api["ModelSettings"];
  onClose: () => void;
}

export function ModelDialog({ provider, model, onClose }: ModelDialogProps) {
  const [fallbacks, setFallbacks] = useState(model.fallbacks);
  const traits = TRAITS.filter((trait) =>
    trait === "effort_as_budget"
      ? kinds[provider.kind].budgeted
      : trait !== "context_from_server" || provider.kind.startsWith("openai"),
  );
  const save = async (field: (name: string) => string) => {
    const wanted = {
      ...model,
      ...Object.fromEntries(traits.map((trait) => [trait, !!field(trait)])),
      context_tokens: Number(field("context_tokens")),
      max_output_tokens: numberIn(field, "max_output_tokens"),
      temperature: numberIn(field, "temperature"),
      max_silence_seconds: numberIn(field, "max_silence_seconds"),
      extra_body: readExtra(field("extra_body")),
      refused: model.refused?.filter((part) => field(`refused.${part}`)),
      prices: readPrices(field),
      fallbacks,
    };
    // The panel itself changes a model's settings, as it learns of a refusal or of the context size.
    const current = (await latest(providersQuery))
      .find(({ id }) => id === provider.id)
      ?.models.find(({ name }) => name === model.name);
    // Extra fields come and go, so they are compared as one text.
    const whole = <T extends { extra_body?: unknown }>(it: T) => ({
      ...it,
      extra_body: JSON.stringify(it.extra_body ?? {}),
    });
    const merged = rebase(whole(model), whole(wanted), whole(current ?? model));
    const body = { ...merged, extra_body: readExtra(merged.extra_body) };
    await ok(api.PUT("/admin/providers/{id}/model", { ...withId(provider.id), body }));
    await refreshProviders();
  };
  const extra = Object.keys(model.extra_body ?? {}).length > 0 ? JSON.stringify(model.extra_body, null, 2) : "";
  return (
    <FormDialog width="md" title={model.name} description={t("providers.modelText")} onClose={onClose} submit={save}>
      <div className="grid grid-cols-2 items-end gap-4">
        <TextField
          name="context_tokens"
          type="number"
          min={1}
          required
          label={t("providers.context")}
          defaultValue={model.context_tokens}
        />
        <TextField
          name="max_output_tokens"
          type="number"
          min={1}
          label={t("providers.maxOutput")}
          placeholder={t("providers.providersOwn")}
          defaultValue={model.max_output_tokens ?? ""}
        />
        <TextField
          name="temperature"
          type="number"
          min={0}
          max={2}
          step="any"
          label={t("providers.temperature")}
          placeholder={t("providers.providersOwn")}
          defaultValue={model.temperature ?? ""}
        />
        <TextField
          name="max_silence_seconds"
          type="number"
          min={1}
          max={7200}
          label={t("providers.silence")}
          placeholder="600"
          defaultValue={model.max_silence_seconds ?? ""}
        />
      </div>
      <div className="grid gap-x-4 sm:grid-cols-2">
        {traits.map((trait) => (
          <Checkbox key={trait} name={trait} label={t(`providers.${trait}`)} defaultChecked={model[trait]} />
        ))}
      </div>
      {!!model.refused?.length && (
        <fieldset className="min-w-0">
          <legend className="font-semibold">{t("providers.refused")}</legend>
          <p className="mb-1 text-faint text-sm">{t("providers.refusedText")}</p>
          {model.refused.map((part) => (
            <Checkbox key={part} name={`refused.${part}`} label={t(`providers.part_${part}`)} defaultChecked />
          ))}
        </fieldset>
      )}
      <PriceFields prices={model.prices} chat={model.chat} />
      <fieldset className="min-w-0">
        <legend className="font-semibold">{t("providers.fallbacks")}</legend>
        <p className="mb-2 text-faint text-sm">{t("providers.fallbacksText")}</p>
        <ol className="mb-2 flex flex-col gap-1 empty:hidden">
          {fallbacks.map((id, index) => (
            <li key={id} className="flex items-center gap-2.5 rounded-lg bg-hover py-1 pr-1 pl-3">
              <span className="text-faint tabular-nums">{index + 1}</span>
              <span className="flex-1 truncate">{id}</span>
              <IconButton
                small
                icon={X}
                label={t("composer.remove", { path: id })}
                onClick={() => setFallbacks(fallbacks.toSpliced(index, 1))}
              />
            </li>
          ))}
        </ol>
        <ModelSelect
          label={t("providers.addFallback")}
          none={t("providers.addFallback")}
          except={[`${provider.name}/${model.name}`, ...fallbacks]}
          onChange={(id) => id && setFallbacks([...fallbacks, id])}
        />
      </fieldset>
      <TextArea
        mono
        rows={2}
        spellCheck={false}
        name="extra_body"
        label={t("providers.extra")}
        hint={t("providers.extraHint")}
        placeholder='{"top_k": 40}'
        defaultValue={extra}
      />
    </FormDialog>
  );
}
