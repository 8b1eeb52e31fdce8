import { useState } from "react";
import { api, ok, refresh } from "@/api/client";
import { setSession } from "@/api/session";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row } from "@/ui/Settings";
import { toast } from "@/ui/Toasts";

async function change(field: (name: string) => string) {
  setSession(await ok(api.POST("/me/password", { body: { current: field("current"), new: field("new") } })));
  toast(t("settings.passwordChanged"));
  await refresh("me");
}

export function Password() {
  const [changing, setChanging] = useState(false);
  return (
    <Row title={t("auth.password")}>
      <Button size="sm" onClick={() => setChanging(true)}>
        {t("settings.changePassword")}
      </Button>
      {changing && (
        <FormDialog
          title={t("settings.changePassword")}
          description={t("settings.passwordText")}
          submit={change}
          onClose={() => setChanging(false)}
        >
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
        </FormDialog>
      )}
    </Row>
  );
}
