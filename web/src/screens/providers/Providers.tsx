import { useMutation, useQuery } from "@tanstack/react-query";
import { MoreHorizontal, Pencil, Plug, Plus, SlidersHorizontal, Trash2 } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, withId } from "@/api/client";
import { describeModel } from "@/chat/composer/ModelPicker";
import { t } from "@/i18n";
import { fullAddress } from "@/lib/address";
import { AudienceRow } from "@/screens/admin/Audience";
import { editSettings, settingsQuery, useEditSettings } from "@/screens/admin/api";
import { ModelSelect } from "@/screens/settings/ModelSelect";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Empty, Loaded } from "@/ui/Feedback";
import { Menu, MenuItem } from "@/ui/Menu";
import { Card, Row, Rows, Section, SwitchRow } from "@/ui/Settings";
import { AddProvider } from "./AddProvider";
import { kinds, providersQuery, refreshProviders, testProvider } from "./api";
import { describePrices, KnownModels } from "./KnownModels";
import { ModelAccess } from "./ModelAccess";
import { ModelDialog } from "./ModelDialog";
import { ProviderForm } from "./ProviderForm";
import { TaskModels } from "./TaskModels";
import { partNames, TestResult } from "./TestResult";

const MODELS_AT_FIRST = 6;

export default function Providers() {
  const [adding, setAdding] = useState(false);
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      {t("providers.add")}
    </Button>
  );
  return (
    <>
      <Section title={t("providers.providers")} description={t("providers.text")} action={add}>
        <Loaded query={useQuery(providersQuery)}>
          {(providers) =>
            providers.length > 0 ? (
              providers.map((provider) => <Provider key={provider.id} provider={provider} />)
            ) : (
              <Rows>
                <Empty icon={Plug} title={t("chat.noModels")} text={t("chat.noModelsAdmin")} />
              </Rows>
            )
          }
        </Loaded>
      </Section>
      <Defaults />
      <TaskModels />
      <KnownModels />
      <ModelApi />
      {adding && (
        <Dialog sticky width="md" title={t("providers.add")} onClose={() => setAdding(false)}>
          <AddProvider onDone={() => setAdding(false)} />
        </Dialog>
      )}
    </>
  );
}

function Provider({ provider }: { provider: Api["Provider"] }) {
  const { id, name, kind, base_url, models } = provider;
  const [editing, setEditing] = useState(false);
  const [tuning, setTuning] = useState<Api["ModelSettings"]>();
  const [all, setAll] = useState(false);
  const test = useMutation({ mutationFn: () => testProvider({ id }), onSuccess: refreshProviders });
  const askDelete = () =>
    ask({
      title: t("providers.deleteTitle", { name }),
      text: t("providers.deleteText"),
      confirm: t("ui.delete"),
      danger: true,
      run: () => ok(api.DELETE("/admin/providers/{id}", withId(id))).then(refreshProviders),
    });
  const actions = (
    <>
      <Button size="sm" busy={test.isPending} onClick={() => test.mutate()}>
        {t("providers.test")}
      </Button>
      <Menu trigger={<IconButton icon={MoreHorizontal} label={t("ui.actionsFor", { name })} />}>
        <MenuItem icon={Pencil} onClick={() => setEditing(true)}>
          {t("ui.edit")}
        </MenuItem>
        <MenuItem icon={Trash2} danger onClick={askDelete}>
          {t("ui.delete")}
        </MenuItem>
      </Menu>
    </>
  );
  return (
    <Card name={name} description={`${kinds[kind].label} · ${base_url}`} actions={actions}>
      {test.data && <TestResult check={test.data} className="rounded-none!" />}
      {models.slice(0, all ? undefined : MODELS_AT_FIRST).map((model) => {
        const notes = [
          model.chat === false ? t("providers.notForChats") : describeModel(model),
          model.prices ? describePrices(model.prices) : t("providers.noPrices"),
          model.refused?.length && t("providers.leftOut", { parts: partNames(model.refused) }),
          model.fallbacks.length > 0 && t("providers.fallsBackTo", { models: model.fallbacks.join(", ") }),
        ];
        return (
          <Row key={model.name} title={model.name} description={notes.filter(Boolean).join(" · ")}>
            <ModelAccess model={`${name}/${model.name}`} />
            <IconButton
              icon={SlidersHorizontal}
              label={t("providers.modelSettings", { name: model.name })}
              onClick={() => setTuning(model)}
            />
          </Row>
        );
      })}
      {!all && models.length > MODELS_AT_FIRST && (
        <Button variant="ghost" className="w-full rounded-none!" onClick={() => setAll(true)}>
          {t("providers.showAll", { count: models.length })}
        </Button>
      )}
      {editing && (
        <Dialog sticky width="md" title={name} onClose={() => setEditing(false)}>
          <ProviderForm
            saved={provider}
            start={provider}
            onDone={() => {
              setEditing(false);
              test.reset();
            }}
            onCancel={() => setEditing(false)}
          />
        </Dialog>
      )}
      {tuning && <ModelDialog provider={provider} model={tuning} onClose={() => setTuning(undefined)} />}
    </Card>
  );
}

function Defaults() {
  const edit = useEditSettings();
  const chats = useQuery(settingsQuery).data?.chats;
  if (!chats) return null;
  return (
    <Section title={t("providers.newChats")}>
      <Rows>
        <Row title={t("settings.defaultModel")} description={t("providers.defaultText")}>
          <ModelSelect
            label={t("settings.defaultModel")}
            none={t("providers.firstModel")}
            value={chats.default_model}
            onChange={(model) => edit.mutate({ chats: { default_model: model } })}
          />
        </Row>
        <SwitchRow
          title={t("providers.titles")}
          description={t("providers.titlesText")}
          checked={chats.titles}
          onChange={(titles) => edit.mutate({ chats: { titles } })}
        />
      </Rows>
    </Section>
  );
}

function ModelApi() {
  const edit = useEditSettings();
  const saved = useQuery(settingsQuery).data?.model_api;
  if (!saved) return null;
  return (
    <Section title={t("providers.api")}>
      <Rows>
        <SwitchRow
          title={t("providers.apiSwitch")}
          description={t("providers.apiText", { address: fullAddress("/v1") })}
          checked={saved.enabled}
          onChange={(enabled) => edit.mutate({ model_api: { enabled } })}
        />
        {saved.enabled && (
          <AudienceRow
            title={t("providers.apiAudience")}
            only={saved.only}
            onChange={(only) => editSettings({ model_api: { only } })}
          />
        )}
      </Rows>
    </Section>
  );
}
