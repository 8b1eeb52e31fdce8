import { useMutation, useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh } from "@/api/client";
import { t } from "@/i18n";
import { formatDay } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Badge, Failure, Loaded } from "@/ui/Feedback";
import { Checkbox, Form, TextField } from "@/ui/Field";
import { Avatar } from "@/ui/Logo";
import { Row, Rows, Section } from "@/ui/Settings";
import { usersQuery } from "./api";

export default function Users() {
  const [adding, setAdding] = useState(false);
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      {t("admin.addUser")}
    </Button>
  );
  return (
    <Section title={t("admin.accounts")} description={t("admin.accountsText")} action={add}>
      <Loaded query={useQuery(usersQuery)}>
        {(users) => (
          <Rows>
            {users.map((user) => (
              <Row
                key={user.id}
                leading={<Avatar name={user.username} />}
                title={user.username}
                description={t("admin.joined", { day: formatDay(user.created_at) })}
              >
                {!user.active && <Badge tone="warn">{t("admin.inactive")}</Badge>}
                {user.admin && <Badge>{t("admin.admin")}</Badge>}
              </Row>
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && <NewUser onClose={() => setAdding(false)} />}
    </Section>
  );
}

function NewUser({ onClose }: { onClose: () => void }) {
  const create = useMutation({
    mutationFn: (body: Api["NewUser"]) => ok(api.POST("/admin/users", { body })),
    onSuccess: () => refresh("admin", "users").then(onClose),
    meta: { inline: true },
  });
  return (
    <Dialog sticky title={t("admin.addUser")} onClose={onClose}>
      <Form
        onSubmit={(field) =>
          create.mutate({ username: field("username"), password: field("password"), admin: !!field("admin") })
        }
      >
        <TextField name="username" label={t("auth.username")} autoComplete="off" autoCapitalize="none" required />
        <TextField
          name="password"
          label={t("auth.password")}
          hint={t("auth.passwordHint")}
          type="password"
          autoComplete="new-password"
          required
        />
        <Checkbox name="admin" label={t("admin.makeAdmin")} />
        <Failure error={create.error} />
        <DialogActions>
          <Button onClick={onClose}>{t("ui.cancel")}</Button>
          <Button type="submit" variant="primary" busy={create.isPending}>
            {t("ui.add")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
