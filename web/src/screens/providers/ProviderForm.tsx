import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, ok, withId } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { fromServer, t } from "@/i18n";
import { Button } from "@/ui/Button";
import { DialogActions } from "@/ui/Dialog";
import { Callout, Failure } from "@/ui/Feedback";
import { Form, SelectField, TextArea, TextField } from "@/ui/Field";
import { createProvider, kinds, providersQuery, refreshProviders, testProvider } from "./api";
import { type Header, Headers, headerChanges } from "./Headers";
import { ModelChoice } from "./ModelChoice";
import { TestResult } from "./TestResult";

export type Start = Pick<Api["ProviderPreset"], "name" | "kind" | "base_url" | "hint">;

/** A provider with more models than this starts with none chosen. */
const CHOOSE_ALL_UP_TO = 12;

interface ProviderFormProps {
  start: Start;
  saved?: Api["Provider"];
  onDone?: () => void;
  onCancel: () => void;
}

export function ProviderForm({ start, saved, onDone, onCancel }: ProviderFormProps) {
  const [fields, setFields] = useState({ name: start.name, kind: start.kind, base_url: start.base_url, api_key: "" });
  const [headers, setHeaders] = useState<Header[]>(
    saved?.header_names.map((name) => ({ name, value: "", saved: true })) ?? [],
  );
  const [models, setModels] = useState(saved?.models.map(({ name }) => name) ?? []);
  const bind = (name: keyof typeof fields) => ({
    value: fields[name],
    onChange: (event: { target: { value: string } }) => setFields({ ...fields, [name]: event.target.value }),
  });

  const { name, kind, base_url } = fields;
  const access = {
    base_url,
    api_key: fields.api_key || undefined,
    headers: headerChanges(headers, saved?.header_names),
  };
  const draft = saved ? { ...access, id: saved.id } : { ...access, kind };
  const meta = { inline: true };
  // Each remembers what it was asked, so that its outcome goes when the form no longer says that.
  const list = useMutation({
    mutationFn: async (body: Api["ProviderDraft"]) =>
      (await ok(api.POST("/admin/providers/models", { body }))).items.map((model) => model.name),
    onSuccess: (offered) => models.length === 0 && offered.length <= CHOOSE_ALL_UP_TO && setModels(offered),
    meta,
  });
  const test = useMutation({ mutationFn: testProvider, meta });
  const toTest = {
    ...draft,
    model: models.find((name) => saved?.models.find((model) => model.name === name)?.chat !== false),
  };
  const isFor = (asked: unknown, now: unknown) => JSON.stringify(asked) === JSON.stringify(now);
  const [listed, tested] = [
    isFor(list.variables, draft) ? list : undefined,
    isFor(test.variables, toTest) ? test : undefined,
  ];
  const [seen] = useState(saved);
  const changes = async (id: string) => {
    const fieldsOf = (it = seen) => ({ base_url: it?.base_url, models: it?.models.map(({ name }) => name) });
    const current = (await latest(providersQuery)).find((provider) => provider.id === id);
    return { ...access, ...rebase(fieldsOf(), { base_url, models }, fieldsOf(current)) };
  };
  const save = useMutation({
    mutationFn: async () =>
      saved
        ? ok(api.PATCH("/admin/providers/{id}", { ...withId(saved.id), body: await changes(saved.id) }))
        : createProvider({ ...access, headers: access.headers as Record<string, string>, name, kind, models }),
    onSuccess: () => refreshProviders().then(onDone),
    meta,
  });
  /** Only the latest attempt's outcome is shown. */
  const attempt = (start: () => void) => {
    for (const other of [list, test, save]) if (other !== list || list.isError) other.reset();
    start();
  };
  const connect = () => attempt(() => list.mutate(draft));

  const connecting = models.length === 0 && !listed?.data;
  const key = {
    label: t(kinds[kind].keyFile ? "providers.serviceAccount" : "providers.key"),
    hint: t(saved?.has_api_key ? "providers.keyKept" : "providers.keyHint"),
    ...bind("api_key"),
  };
  return (
    <Form onSubmit={() => (connecting ? connect() : attempt(save.mutate))}>
      {start.hint && <Callout>{fromServer(start.hint)}</Callout>}
      {!saved && (
        <div className="grid gap-4 sm:grid-cols-2">
          <TextField
            label={t("workspace.name")}
            required
            autoComplete="off"
            autoCapitalize="none"
            autoFocus={!start.name}
            {...bind("name")}
          />
          <SelectField label={t("providers.kind")} {...bind("kind")}>
            {Object.entries(kinds).map(([value, { label }]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </SelectField>
        </div>
      )}
      <TextField label={t("providers.baseUrl")} required inputMode="url" autoComplete="off" {...bind("base_url")} />
      {kinds[kind].keyFile ? (
        <TextArea mono spellCheck={false} {...key} />
      ) : (
        <TextField type="password" autoComplete="new-password" autoFocus={!saved && !!start.name} {...key} />
      )}
      <Headers headers={headers} onChange={setHeaders} />
      {(!connecting || list.isError || saved) && (
        <ModelChoice
          offered={listed?.data}
          chosen={models}
          onChange={setModels}
          listing={list.isPending}
          onList={connect}
        />
      )}
      <Failure error={listed?.error ?? tested?.error ?? save.error} />
      {tested?.data && <TestResult check={tested.data} />}
      <DialogActions>
        <Button variant="ghost" className="mr-auto" onClick={onCancel}>
          {t(saved ? "ui.cancel" : "ui.back")}
        </Button>
        {models.length > 0 && (
          <Button busy={test.isPending} onClick={() => attempt(() => test.mutate(toTest))}>
            {t("providers.test")}
          </Button>
        )}
        <Button
          type="submit"
          variant="primary"
          busy={connecting ? list.isPending : save.isPending}
          disabled={!connecting && models.length === 0}
        >
          {t(connecting ? "providers.connect" : "ui.save")}
        </Button>
      </DialogActions>
    </Form>
  );
}
