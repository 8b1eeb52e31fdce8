import { queryOptions, useQuery } from "@tanstack/react-query";
import { Gauge, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh } from "@/api/client";
import { latest } from "@/api/rebase";
import { t } from "@/i18n";
import { settingsQuery } from "@/screens/admin/api";
import { providersQuery } from "@/screens/providers/api";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Empty, Loaded } from "@/ui/Feedback";
import { SelectField, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import { readAmounts, SCOPES } from "../scopes";
import { Unpriced } from "../Unpriced";
import { formatAmount, UNITS } from "./amounts";

type Cap = Api["ModelCap"];

const PERIODS = ["day", "month"] as const;

const capsQuery = queryOptions({
  queryKey: ["admin", "model-caps"],
  queryFn: async () => (await ok(api.GET("/admin/model-caps"))).items,
});

const save = (body: Cap) => ok(api.PUT("/admin/model-caps", { body })).then(() => refresh(...capsQuery.queryKey));
const nameOf = ({ model, period }: Cap) => `${model} · ${t(`caps.${period}`)}`;

const describe = (cap: Cap) =>
  SCOPES.map((scope) => {
    const amounts = UNITS.flatMap((unit) => (cap[scope]?.[unit] == null ? [] : formatAmount(unit, cap[scope][unit])));
    return amounts.length > 0 && <p key={scope}>{`${t(`usage.${scope}`)}: ${amounts.join(" · ")}`}</p>;
  });

export function ModelCaps() {
  const [editing, setEditing] = useState<Cap | "new">();
  const query = useQuery(capsQuery);
  const remove = (cap: Cap) =>
    ask({
      title: t("caps.removeTitle", { name: nameOf(cap) }),
      confirm: t("ui.delete"),
      danger: true,
      run: () => save({ model: cap.model, period: cap.period }),
    });
  const add = (
    <Button icon={Plus} onClick={() => setEditing("new")}>
      {t("caps.add")}
    </Button>
  );
  return (
    <Section title={t("caps.title")} description={t("caps.text")} action={add}>
      <Unpriced limits={[{ unpriced_models: [...new Set(query.data?.flatMap((cap) => cap.unpriced_models ?? []))] }]} />
      <Loaded query={query}>
        {(caps) => (
          <Rows>
            {caps.map((cap) => (
              <Row key={nameOf(cap)} title={nameOf(cap)} description={describe(cap)}>
                <IconButton icon={Pencil} label={t("ui.edit")} onClick={() => setEditing(cap)} />
                <IconButton icon={Trash2} label={t("ui.delete")} onClick={() => remove(cap)} />
              </Row>
            ))}
            {caps.length === 0 && <Empty icon={Gauge} title={t("caps.none")} />}
          </Rows>
        )}
      </Loaded>
      {editing && <CapDialog cap={editing === "new" ? undefined : editing} onClose={() => setEditing(undefined)} />}
    </Section>
  );
}

function CapDialog({ cap, onClose }: { cap?: Cap; onClose: () => void }) {
  const listed = useQuery(providersQuery).data?.flatMap(({ name, models }) => models.map((it) => `${name}/${it.name}`));
  const forTasks = Object.values(useQuery(settingsQuery).data?.task_models ?? {}).filter((id) => id !== null);
  const submit = async (field: (name: string) => string) => {
    const key = { model: field("model"), period: field("period") as Cap["period"] };
    const current = (await latest(capsQuery)).find((saved) => nameOf(saved) === nameOf(key));
    return save({ ...key, ...readAmounts(UNITS, field, cap, current) });
  };
  return (
    <FormDialog
      title={t(cap ? "caps.edit" : "caps.add")}
      description={t("usage.emptyMeansNone")}
      submit={submit}
      onClose={onClose}
    >
      <div className="grid grid-cols-3 gap-2">
        <SelectField name="model" label={t("caps.model")} required className="col-span-2">
          {(cap ? [cap.model] : [...new Set([...(listed ?? []), ...forTasks])]).map((id) => (
            <option key={id}>{id}</option>
          ))}
        </SelectField>
        <SelectField name="period" label={t("caps.period")}>
          {(cap ? [cap.period] : PERIODS).map((period) => (
            <option key={period} value={period}>
              {t(`caps.${period}`)}
            </option>
          ))}
        </SelectField>
      </div>
      {SCOPES.map((scope) => (
        <fieldset key={scope} className="grid grid-cols-3 items-end gap-2">
          <legend className="mb-1.5 text-faint text-sm">{t(`usage.${scope}`)}</legend>
          {UNITS.map((unit) => (
            <TextField
              key={unit}
              type="number"
              min={0}
              max={1e15}
              step={unit === "dollars" ? "any" : 1}
              unit={unit === "dollars" ? "$" : undefined}
              name={`${scope}.${unit}`}
              label={t(`usage.${unit}`)}
              defaultValue={cap?.[scope]?.[unit] ?? ""}
            />
          ))}
        </fieldset>
      ))}
    </FormDialog>
  );
}
