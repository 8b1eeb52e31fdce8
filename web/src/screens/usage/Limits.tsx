import { useQuery } from "@tanstack/react-query";
import { Gauge, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh } from "@/api/client";
import { latest } from "@/api/rebase";
import { t } from "@/i18n";
import { formatNumber } from "@/i18n/format";
import { groupsQuery, usersQuery } from "@/screens/admin/api";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Empty, Loaded } from "@/ui/Feedback";
import { SelectField, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import { limitsQuery } from "./api";
import { ModelCaps } from "./caps/ModelCaps";
import { formatDollars } from "./measures";
import { readAmounts, SCOPES } from "./scopes";
import { Unpriced } from "./Unpriced";

type Limit = Api["UsageLimit"];

interface Subject {
  id: string;
  name: string;
  /** More than one person. */
  many: boolean;
}

const CAPS = ["dollars", "tokens", "turns"] as const;

const save = (body: Limit) => ok(api.PUT("/admin/limits", { body })).then(() => refresh("admin", "limits"));

function useSubjects(): Subject[] {
  const [groups, users] = [useQuery(groupsQuery).data ?? [], useQuery(usersQuery).data ?? []];
  return [
    { id: "everyone", name: t("admin.everyone"), many: true },
    ...groups.map(({ id, name }) => ({ id, name: t("usage.group", { name }), many: true })),
    ...users.map(({ id, username }) => ({ id, name: username, many: false })),
  ];
}

function describe(limit: Limit) {
  const lines = SCOPES.map((scope) => {
    const { dollars, tokens, turns } = limit[scope] ?? {};
    const caps = [
      dollars != null && t("usage.dollarsMonthly", { value: formatDollars(dollars) }),
      tokens != null && t("usage.tokensMonthly", { value: formatNumber(tokens) }),
      turns != null && t("usage.turnsAtOnce", { count: turns }),
    ].filter(Boolean);
    return caps.length > 0 && <p key={scope}>{`${t(`usage.${scope}`)}: ${caps.join(" · ")}`}</p>;
  });
  return <>{lines}</>;
}

export default function Limits() {
  const [editing, setEditing] = useState<Limit | "new">();
  const subjects = useSubjects();
  const query = useQuery(limitsQuery);
  const nameOf = ({ subject }: Limit) => subjects.find(({ id }) => id === subject)?.name ?? "…";
  const remove = (limit: Limit) =>
    ask({
      title: t("usage.removeTitle", { name: nameOf(limit) }),
      text: t("usage.removeText"),
      confirm: t("ui.delete"),
      danger: true,
      run: () => save({ subject: limit.subject }),
    });
  const limit = editing === "new" ? undefined : editing;
  const choices = subjects.filter(({ id }) =>
    limit ? id === limit.subject : query.data?.every(({ subject }) => subject !== id),
  );
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setEditing("new")}>
      {t("usage.addLimit")}
    </Button>
  );
  return (
    <>
      <Section title={t("usage.budgets")} description={t("usage.budgetsText")} action={add}>
        <Unpriced limits={query.data} />
        <Loaded query={query}>
          {(limits) => (
            <Rows>
              {limits.map((limit) => (
                <Row key={limit.subject} title={nameOf(limit)} description={describe(limit)}>
                  <IconButton icon={Pencil} label={t("ui.edit")} onClick={() => setEditing(limit)} />
                  <IconButton icon={Trash2} label={t("ui.delete")} onClick={() => remove(limit)} />
                </Row>
              ))}
              {limits.length === 0 && <Empty icon={Gauge} title={t("usage.noLimits")} />}
            </Rows>
          )}
        </Loaded>
      </Section>
      <ModelCaps />
      {editing && <LimitDialog limit={limit} choices={choices} onClose={() => setEditing(undefined)} />}
    </>
  );
}

function LimitDialog({ limit, choices, onClose }: { limit?: Limit; choices: Subject[]; onClose: () => void }) {
  const [chosen, setChosen] = useState<string>();
  const subject = choices.find(({ id }) => id === chosen) ?? choices[0];
  const submit = async (field: (name: string) => string) => {
    const current = (await latest(limitsQuery)).find((saved) => saved.subject === field("subject"));
    return save({ subject: field("subject"), ...readAmounts(CAPS, field, limit, current) });
  };
  return (
    <FormDialog
      title={t(limit ? "usage.editLimit" : "usage.addLimit")}
      description={t("usage.emptyMeansNone")}
      submit={submit}
      onClose={onClose}
    >
      <SelectField
        name="subject"
        label={t("usage.subject")}
        value={subject?.id}
        onChange={({ target }) => setChosen(target.value)}
        required
      >
        {choices.map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </SelectField>
      {SCOPES.slice(0, subject?.many ? 2 : 1).map((scope) => (
        <fieldset key={scope} className="grid grid-cols-3 items-end gap-2">
          <legend className="mb-1.5 text-faint text-sm">{t(`usage.${scope}`)}</legend>
          {CAPS.map((cap) => (
            <TextField
              key={cap}
              type="number"
              min={0}
              max={cap === "tokens" ? 1e15 : 1e9}
              step={cap === "dollars" ? "any" : 1}
              name={`${scope}.${cap}`}
              label={t(`usage.cap_${cap}`)}
              defaultValue={limit?.[scope]?.[cap] ?? ""}
            />
          ))}
        </fieldset>
      ))}
    </FormDialog>
  );
}
