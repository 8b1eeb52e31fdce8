import { Plus, RefreshCw } from "lucide-react";
import { useState } from "react";
import { t } from "@/i18n";
import { isComposing } from "@/lib/keys";
import { Button } from "@/ui/Button";
import { Checkbox } from "@/ui/Field";

interface ModelChoiceProps {
  offered?: string[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
  listing: boolean;
  onList: () => void;
}

/** Ticks models off the provider's listing. One that it does not list can be typed in. */
export function ModelChoice({ offered = [], chosen, onChange, listing, onList }: ModelChoiceProps) {
  const [typed, setTyped] = useState("");
  const [own, setOwn] = useState(chosen);
  const name = typed.trim();
  const known = [...new Set([...own, ...offered, ...chosen])];
  const shown = known.filter((model) => model.toLowerCase().includes(name.toLowerCase()));
  const choose = (model: string) => {
    onChange([...new Set([...chosen, model])]);
    setTyped("");
  };
  const add = () => {
    setOwn([name, ...own]);
    choose(name);
  };
  return (
    <fieldset className="min-w-0">
      <div className="mb-1 flex items-center">
        <legend className="flex-1 font-medium text-sm">{t("providers.chosenModels", { count: chosen.length })}</legend>
        {shown.length > 1 && (
          <Button size="sm" variant="ghost" onClick={() => onChange([...new Set([...chosen, ...shown])])}>
            {t("providers.chooseAll")}
          </Button>
        )}
        <Button size="sm" variant="ghost" icon={RefreshCw} busy={listing} onClick={onList}>
          {t("providers.list")}
        </Button>
      </div>
      <div className="rounded-lg border border-line-strong bg-raised">
        <input
          aria-label={t("providers.filter")}
          placeholder={t("providers.filter")}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || isComposing(event)) return;
            event.preventDefault();
            // Text that matches something is a filter. It picks a model only if it leaves no doubt which.
            const meant = shown.length === 1 ? shown[0] : shown.find((model) => model === name);
            if (name && meant) choose(meant);
            else if (name && shown.length === 0) add();
          }}
          className="h-9 w-full rounded-lg px-3 pointer-coarse:text-[1rem] -outline-offset-1"
        />
        <div className="max-h-48 overflow-y-auto border-t px-3 py-1.5 empty:hidden">
          {shown.map((model) => (
            <Checkbox
              key={model}
              label={<span className="truncate">{model}</span>}
              checked={chosen.includes(model)}
              onChange={(event) =>
                onChange(event.target.checked ? [...chosen, model] : chosen.filter((other) => other !== model))
              }
            />
          ))}
          {name && !known.includes(name) && (
            <Button size="sm" variant="ghost" icon={Plus} className="-ml-2.5" onClick={add}>
              {t("providers.addModel", { name })}
            </Button>
          )}
        </div>
      </div>
    </fieldset>
  );
}
