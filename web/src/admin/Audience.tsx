import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Checkbox, Form } from "@/ui/Field";
import { Segmented } from "@/ui/Segmented";
import { Row } from "@/ui/Settings";
import { usersQuery } from "./api";

/** The ids of those who may use something, or null for everyone. */
type Audience = string[] | null;

export function useAudienceName(only: Audience) {
  const users = useQuery(usersQuery).data ?? [];
  if (!only) return t("admin.everyone");
  const names = users.filter(({ id }) => only.includes(id)).map(({ username }) => username);
  return only.length === 0 ? t("admin.nobody") : names.join(", ");
}

interface AudienceProps {
  title: string;
  only: Audience;
  onChange: (only: Audience) => Promise<unknown>;
}

export function AudienceRow(props: AudienceProps) {
  const [choosing, setChoosing] = useState(false);
  return (
    <Row title={props.title} description={useAudienceName(props.only)}>
      <Button size="sm" onClick={() => setChoosing(true)}>
        {t("admin.choose")}
      </Button>
      {choosing && <AudienceDialog {...props} onClose={() => setChoosing(false)} />}
    </Row>
  );
}

function AudienceDialog({ title, only, onChange, onClose }: AudienceProps & { onClose: () => void }) {
  const users = useQuery(usersQuery).data;
  const [scope, setScope] = useState<"everyone" | "chosen">(only ? "chosen" : "everyone");
  const save = (form: HTMLFormElement) =>
    onChange(scope === "everyone" ? null : new FormData(form).getAll("user").map(String)).then(onClose, () => {});
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={(_, form) => save(form)}>
        <Segmented
          label={title}
          value={scope}
          onChange={setScope}
          options={{ everyone: t("admin.everyone"), chosen: t("admin.chosen") }}
        />
        <div hidden={scope === "everyone"} className="max-h-72 overflow-y-auto px-1">
          {users?.map(({ id, username }) => (
            <Checkbox key={id} name="user" value={id} label={username} defaultChecked={only?.includes(id)} />
          ))}
        </div>
        <DialogActions>
          <Button onClick={onClose}>{t("ui.cancel")}</Button>
          <Button type="submit" variant="primary">
            {t("ui.save")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
