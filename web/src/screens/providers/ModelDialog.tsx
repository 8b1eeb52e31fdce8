import { X } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, withId } from "@/api/client";
import { t } from "@/i18n";
import { ModelSelect } from "@/screens/settings/ModelSelect";
import { IconButton } from "@/ui/Button";
import { Checkbox, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { refreshProviders } from "./api";

const priceNames = ["input", "output", "cache_read", "cache_write"] as const;

interface ModelDialogProps {
  provider: Api["Provider"];
  model: Api["ModelSettings"];
  onClose: () => void;
}

export function ModelDialog({ provider, model, onClose }: ModelDialogProps) {
  const [fallbacks, setFallbacks] = useState(model.fallbacks);
  const save = (field: (name: string) => string) => {
    const number = (name: string) => (field(name) === "" ? null : Number(field(name)));
    const prices = {
      input: number("input") ?? 0,
      output: number("output") ?? 0,
      cache_read: number("cache_read"),
      cache_write: number("cache_write"),
    };
    const body = {
      name: model.name,
      context_tokens: Number(field("context_tokens")),
      max_output_tokens: number("max_output_tokens"),
      tools: !!field("tools"),
      vision: !!field("vision"),
      effort: !!field("effort"),
      effort_as_budget: !!field("effort_as_budget"),
      prices: priceNames.some(field) ? prices : null,
      fallbacks,
    };
    return ok(api.PUT("/admin/providers/{id}/model", { ...withId(provider.id), body })).then(refreshProviders);
  };
  const budgeted = ["anthropic", "gemini", "vertex"].includes(provider.kind);
  const traits = (["tools", "vision", "effort", "effort_as_budget"] as const).filter(
    (trait) => budgeted || trait !== "effort_as_budget",
  );
  return (
    <FormDialog width="md" title={model.name} description={t("providers.modelText")} onClose={onClose} submit={save}>
      <div className="grid grid-cols-2 gap-4">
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
      </div>
      <div className="grid gap-x-4 sm:grid-cols-2">
        {traits.map((trait) => (
          <Checkbox key={trait} name={trait} label={t(`providers.${trait}`)} defaultChecked={model[trait]} />
        ))}
      </div>
      <fieldset>
        <legend className="mb-2 font-semibold">{t("providers.prices")}</legend>
        <div className="grid grid-cols-2 gap-3 sm:grid-cols-4">
          {priceNames.map((name) => (
            <TextField
              key={name}
              name={name}
              type="number"
              min={0}
              step="any"
              label={t(`providers.price_${name}`)}
              defaultValue={model.prices?.[name] ?? ""}
            />
          ))}
        </div>
      </fieldset>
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
    </FormDialog>
  );
}
