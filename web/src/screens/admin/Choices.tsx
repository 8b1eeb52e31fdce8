import { useState } from "react";
import { t } from "@/i18n";
import { Badge } from "@/ui/Feedback";
import { Checkbox, controlClass } from "@/ui/Field";

export interface Choice {
  id: string;
  name: string;
  badge?: string;
}

interface ChoicesProps {
  label: string;
  choices: Choice[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

const FILTER_FROM = 8;

/** Tick boxes for users or groups, with a filter once there are many. */
export function Choices({ label, choices, chosen, onChange }: ChoicesProps) {
  const [filter, setFilter] = useState("");
  const shown = choices.filter(({ name }) => name.toLowerCase().includes(filter.trim().toLowerCase()));
  const ticked = new Set(chosen);
  if (choices.length === 0) return null;
  return (
    <fieldset className="flex min-w-0 flex-col gap-1.5">
      <legend className="mb-1.5 font-medium text-sm">{label}</legend>
      {choices.length >= FILTER_FROM && (
        <input
          type="search"
          aria-label={t("accounts.filter")}
          placeholder={t("accounts.filter")}
          className={`${controlClass} h-9`}
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
          onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
        />
      )}
      <div className="max-h-60 overflow-y-auto px-1">
        {shown.map(({ id, name, badge }) => (
          <Checkbox
            key={id}
            checked={ticked.has(id)}
            onChange={({ target }) => onChange(target.checked ? [...chosen, id] : chosen.filter((it) => it !== id))}
            label={
              <>
                <span className="truncate">{name}</span>
                {badge && <Badge>{badge}</Badge>}
              </>
            }
          />
        ))}
        {shown.length === 0 && <p className="py-1 text-faint">{t("accounts.noMatch")}</p>}
      </div>
    </fieldset>
  );
}
