import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, ok, patchBody, refresh } from "@/api/client";
import { accountQuery, setSession, useSession } from "@/api/session";
import { t } from "@/i18n";
import { usePreferences } from "@/lib/preferences";
import { canNotify } from "@/shell/attention";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Failure } from "@/ui/Feedback";
import { Form, TextArea, TextField } from "@/ui/Field";
import { Avatar } from "@/ui/Logo";
import { Segmented } from "@/ui/Segmented";
import { Row, Rows, Section, SwitchRow } from "@/ui/Settings";
import { toast, toastError } from "@/ui/Toasts";
import { LanguageSelect } from "./LanguageSelect";
import { ModelSelect } from "./ModelSelect";

export default function Personal() {
  return (
    <>
      <Chats />
      <Browser />
      <Account />
    </>
  );
}

function Chats() {
  const { preferences } = useSession().user;
  const [instructions, setInstructions] = useState(preferences.instructions);
  const save = useMutation({
    mutationFn: (patch: Partial<Api["Preferences"]>) => ok(api.PATCH("/me/preferences", { body: patchBody(patch) })),
    onSuccess: () => refresh("session"),
  });
  return (
    <Section title={t("settings.chats")}>
      <Rows>
        <Form
          className="gap-3! p-4"
          onSubmit={() => save.mutate({ instructions }, { onSuccess: () => toast(t("ui.saved")) })}
        >
          <TextArea
            label={t("settings.instructions")}
            hint={t("settings.instructionsText")}
            placeholder={t("settings.instructionsExample")}
            value={instructions}
            onChange={(event) => setInstructions(event.target.value)}
          />
          {instructions !== preferences.instructions && (
            <Button type="submit" variant="primary" busy={save.isPending} className="self-end">
              {t("ui.save")}
            </Button>
          )}
        </Form>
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

function Account() {
  const { user } = useSession();
  const hasPassword = useQuery(accountQuery).data?.has_password;
  const [changing, setChanging] = useState(false);
  return (
    <Section title={t("auth.account")}>
      <Rows>
        <Row
          leading={<Avatar name={user.username} />}
          title={user.username}
          description={t(user.admin ? "admin.admin" : "admin.member")}
        >
          {hasPassword && <Button onClick={() => setChanging(true)}>{t("settings.changePassword")}</Button>}
        </Row>
      </Rows>
      {changing && <PasswordDialog onClose={() => setChanging(false)} />}
    </Section>
  );
}

function PasswordDialog({ onClose }: { onClose: () => void }) {
  const change = useMutation({
    mutationFn: (body: Api["PasswordChange"]) => ok(api.POST("/me/password", { body })),
    onSuccess: (session) => {
      setSession(session);
      toast(t("settings.passwordChanged"));
      onClose();
    },
    meta: { inline: true },
  });
  return (
    <Dialog title={t("settings.changePassword")} description={t("settings.passwordText")} onClose={onClose}>
      <Form onSubmit={(field) => change.mutate({ current: field("current"), new: field("new") })}>
        <TextField
          name="current"
          label={t("settings.currentPassword")}
          type="password"
          autoComplete="current-password"
          required
        />
        <TextField
          name="new"
          label={t("settings.newPassword")}
          hint={t("auth.passwordHint")}
          type="password"
          autoComplete="new-password"
          required
        />
        <Failure error={change.error} />
        <DialogActions>
          <Button onClick={onClose}>{t("ui.cancel")}</Button>
          <Button type="submit" variant="primary" busy={change.isPending}>
            {t("ui.save")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
