import { Menu as Base } from "@base-ui/react/menu";
import clsx from "clsx";
import { Brain, ChevronDown } from "lucide-react";
import type { ReactElement } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatCompact } from "@/i18n/format";
import { usePreferences } from "@/lib/preferences";
import { Button } from "@/ui/Button";
import { Menu, MenuChoice, MenuChoices } from "@/ui/Menu";
import type { OptionsProps } from "./Composer";

export function describeModel(model: Pick<Api["Model"], "context_tokens" | "tools" | "vision">) {
  const traits = [
    t("composer.context", { value: formatCompact(model.context_tokens) }),
    model.tools && t("composer.tools"),
    model.vision && t("composer.vision"),
  ];
  return traits.filter(Boolean).join(" · ");
}

export function ModelPicker({ options, onOptions, models }: OptionsProps & { models?: Api["Model"][] }) {
  const name = options.model.slice(options.model.indexOf("/") + 1);
  const missing = models?.every(({ id }) => id !== options.model);
  const choose = (model: string) => {
    usePreferences.setState({ lastModel: model });
    onOptions({ model });
  };
  const trigger = (
    <Button size="sm" variant="ghost" aria-label={t("composer.model", { name })} className="h-8! min-w-0 shrink!">
      <span className={clsx("truncate", missing && "text-bad line-through")}>{name}</span>
      <ChevronDown className="size-3.5" />
    </Button>
  );
  return <ModelMenu trigger={trigger} models={models} value={options.model} onChoose={choose} />;
}

interface ModelMenuProps {
  trigger: ReactElement;
  align?: "start";
  models?: Api["Model"][];
  value: string;
  onChoose: (model: string) => void;
}

export function ModelMenu({ models, value, onChoose, ...menu }: ModelMenuProps) {
  return (
    <Base.FilterProvider>
      <Menu {...menu} className="flex w-80 max-w-(--available-width) flex-col">
        <Base.Input
          aria-label={t("composer.findModel")}
          placeholder={t("composer.findModel")}
          className="-mx-1 mb-1 h-9 shrink-0 border-b px-3.5 pb-1 pointer-coarse:text-[1rem] outline-none"
        />
        <Base.Empty className="px-2.5 py-2 text-faint empty:hidden">{t("composer.noModel")}</Base.Empty>
        <Base.List className="max-h-80 overflow-y-auto outline-none">
          <MenuChoices value={value} onValueChange={onChoose}>
            {models?.map((model) => (
              <MenuChoice key={model.id} value={model.id} label={model.id}>
                <span className="block truncate">{model.name}</span>
                <span className="block truncate text-faint text-xs">
                  {model.provider} · {describeModel(model)}
                </span>
              </MenuChoice>
            ))}
          </MenuChoices>
        </Base.List>
      </Menu>
    </Base.FilterProvider>
  );
}

export function EffortPicker({ options, onOptions, levels }: OptionsProps & { levels: Api["Effort"][] }) {
  const efforts = ["auto" as const, ...levels];
  const effort = options.effort ?? "auto";
  const name = t(`composer.effort_${effort}`);
  const trigger = (
    <Button size="sm" variant="ghost" icon={Brain} aria-label={t("composer.effort", { name })} className="h-8!">
      <span className="max-sm:hidden">{name}</span>
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <MenuChoices value={effort} onValueChange={(value) => onOptions({ effort: value === "auto" ? null : value })}>
        {efforts.map((value) => (
          <MenuChoice key={value} value={value}>
            {t(`composer.effort_${value}`)}
          </MenuChoice>
        ))}
      </MenuChoices>
    </Menu>
  );
}
