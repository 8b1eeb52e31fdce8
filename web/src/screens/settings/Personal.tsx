import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, ok, patchBody, refresh } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { sessionQuery, useSession } from "@/api/session";
import { canNotify } from "@/chat/attention";
import { t } from "@/i18n";
import { usePreferences } from "@/lib/preferences";
import { TextArea } from "@/ui/Field";
import { FormCard } from "@/ui/forms";
import { Segmented } from "@/ui/Segmented";
import { Row, Rows, Section, SwitchRow } from "@/ui/Settings";
import { toastError } from "@/ui/Toasts";
import { LanguageSelect } from "./LanguageSelect";
import { ModelSelect } from "./ModelSelect";

export default function Personal() {
  return (
    <>
      <Chats />
      <Browser />
    </>
  );
}

const editPreferences = (patch: Partial<Api["Preferences"]>) =>
  ok(api.PATCH("/me/preferences", { body: patchBody(patch) })).then(() => refresh("session"));

function Chats() {
  const { preferences } = useSession().user;
  const [edit, setEdit] = useState<{ from?: string; to: string }>();
  const instructions = edit?.to ?? preferences.instructions;
  const submit = async () => {
    const current = (await latest(sessionQuery)).user?.preferences.instructions;
    await editPreferences({ instructions: rebase(edit?.from, instructions, current) });
    setEdit(undefined);
  };
  const save = useMutation({ mutationFn: editPreferences });
  return (
    <Section title={t("settings.chats")}>
      <FormCard submit={submit} changed={instructions !== preferences.instructions}>
        <TextArea
          label={t("settings.instructions")}
          hint={t("settings.instructionsText")}
          placeholder={t("settings.instructionsExample")}
          value={instructions}
          onChange={(event) => setEdit({ from: edit?.from ?? preferences.instructions, to: event.target.value })}
        />
      </FormCard>
      <Rows>
        <Row title={t("settings.defaultModel")}>
          <ModelSelect
            label={t("settings.defaultModel")}
            none={t("settings.lastUsed")}
            value={preferences.default_model}
            onChange={(model) => save.mutate({ default_model: model })}
          />
        </Row>
        <SwitchRow
          title={t("settings.askAlways")}
          description={t("settings.askAlwaysText")}
          checked={!!preferences.ask_every_time}
          onChange={(on) => save.mutate({ ask_every_time: on })}
        />
      </Rows>
    </Section>
  );
}

async function setNotify(on: boolean) {
  const granted = on && (await Notification.requestPermission()) === "granted";
  if (on && !granted) toastError(new Error(t("settings.notifyBlocked")));
  usePreferences.setState({ notify: granted });
}

function Browser() {
  const { theme, notify } = usePreferences();
  return (
    <Section title={t("settings.browser")}>
      <Rows>
        <Row title={t("settings.theme")}>
          <Segmented
            label={t("settings.theme")}
            value={theme}
            options={{ system: t("settings.system"), light: t("settings.light"), dark: t("settings.dark") }}
            onChange={(chosen) => usePreferences.setState({ theme: chosen })}
          />
        </Row>
        <Row title={t("settings.language")}>
          <LanguageSelect />
        </Row>
        <SwitchRow
          title={t("ui.notifications")}
          description={t(canNotify ? "settings.notifyText" : "settings.notifyUnavailable")}
          disabled={!canNotify}
          checked={notify}
          onChange={setNotify}
        />
      </Rows>
    </Section>
  );
}
