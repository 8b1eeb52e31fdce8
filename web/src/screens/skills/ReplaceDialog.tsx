import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { useAudienceNames } from "@/screens/admin/Audience";
import { Checkbox } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { importSkills } from "./api";

export interface Clash {
  file: File;
  plan: Api["SkillImportPlan"];
  /** Called with nothing if the admin cancels. */
  settle: (imported?: Api["ImportedSkills"]) => void;
}

/** Lists every skill that an import could replace, and who would then get the new one. */
export function ReplaceDialog({ file, plan: { taken, new: added }, settle }: Clash) {
  const names = taken.map(({ name }) => name);
  const [chosen, setChosen] = useState(names.length === 1 ? names : []);
  const audience = useAudienceNames();
  const submit = async () => {
    const keep = names.filter((name) => !chosen.includes(name));
    settle(await importSkills(file, { replace_only: chosen.join(), keep: keep.join() }));
  };
  return (
    <FormDialog
      title={t("skills.replaceTitle")}
      description={t("skills.replaceText", { file: file.name })}
      confirm={t(chosen.length > 0 ? "skills.replace" : "skills.importRest")}
      danger={chosen.length > 0}
      submit={submit}
      onClose={() => settle()}
    >
      <div className="flex flex-col">
        {names.length > 1 && (
          <Checkbox
            className="mb-1 border-b pb-1"
            label={t("skills.all")}
            checked={chosen.length === names.length}
            onChange={({ target }) => setChosen(target.checked ? names : [])}
          />
        )}
        {taken.map(({ name, sharing }) => (
          <Checkbox
            key={name}
            checked={chosen.includes(name)}
            onChange={({ target }) =>
              setChosen(target.checked ? [...chosen, name] : chosen.filter((it) => it !== name))
            }
            label={
              <>
                <span className="wrap-anywhere flex-1">{name}</span>
                <span className="max-w-40 truncate text-faint text-sm">
                  {sharing.enabled ? audience(sharing.only ?? null) : t("ui.off")}
                </span>
              </>
            }
          />
        ))}
      </div>
      {added.length > 0 && <p className="text-sm text-soft">{t("skills.alsoAdded", { names: added.join(", ") })}</p>}
    </FormDialog>
  );
}
