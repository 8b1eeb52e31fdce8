import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { rebase } from "@/api/rebase";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Form } from "@/ui/Field";
import { Segmented } from "@/ui/Segmented";
import { Row } from "@/ui/Settings";
import { toastError } from "@/ui/Toasts";
import { groupsQuery, usersQuery } from "./api";
import { type Choice, Choices } from "./Choices";

/** The ids of the users and groups who may use something, or null for everyone. */
export type Audience = string[] | null;

function useDirectory(): Choice[] {
  const [groups, users] = [useQuery(groupsQuery).data ?? [], useQuery(usersQuery).data ?? []];
  return [
    ...groups.map(({ id, name }) => ({ id, name, badge: t("accounts.group") })),
    ...users.map(({ id, username }) => ({ id, name: username })),
  ];
}

export function useAudienceNames() {
  const directory = useDirectory();
  return (only: Audience) => {
    if (!only) return t("admin.everyone");
    const names = directory.filter(({ id }) => only.includes(id)).map(({ name }) => name);
    return names.join(", ") || t("admin.nobody");
  };
}

interface AudienceProps<Outcome> {
  title: string;
  description?: string;
  only: Audience;
  onChange: (only: Audience) => Outcome;
}

/** The picker, for a form that saves it with other fields. */
function AudienceField({ title, only, onChange }: AudienceProps<void>) {
  const directory = useDirectory();
  const [earlier, setEarlier] = useState<string[]>([]);
  const switchTo = (scope: string) => {
    setEarlier(only ?? []);
    onChange(scope === "everyone" ? null : earlier);
  };
  return (
    <>
      <Segmented
        label={title}
        value={only ? "chosen" : "everyone"}
        onChange={switchTo}
        options={{ everyone: t("admin.everyone"), chosen: t("admin.chosen") }}
      />
      {only && <Choices label={t("accounts.usersAndGroups")} choices={directory} chosen={only} onChange={onChange} />}
    </>
  );
}

/** The picker as a row of settings, which saves by itself. */
export function AudienceRow(props: AudienceProps<Promise<unknown>>) {
  const [choosing, setChoosing] = useState(false);
  return (
    <Row title={props.title} description={useAudienceNames()(props.only)}>
      <Button size="sm" onClick={() => setChoosing(true)}>
        {t("admin.choose")}
      </Button>
      {choosing && <AudienceDialog {...props} onClose={() => setChoosing(false)} />}
    </Row>
  );
}

/** The same as a link, for the description of a switch. */
export function AudienceLink(props: AudienceProps<Promise<unknown>>) {
  const [choosing, setChoosing] = useState(false);
  return (
    <>
      <button type="button" title={props.title} className="link text-left" onClick={() => setChoosing(true)}>
        <span className="sr-only">{props.title}: </span>
        {useAudienceNames()(props.only)}
      </button>
      {choosing && <AudienceDialog {...props} onClose={() => setChoosing(false)} />}
    </>
  );
}

function AudienceDialog({
  title,
  description,
  only,
  onChange,
  onClose,
}: AudienceProps<Promise<unknown>> & { onClose: () => void }) {
  const [opened] = useState(only);
  const [draft, setDraft] = useState(only);
  const save = async () => onChange(rebase(opened, draft, only));
  return (
    <Dialog title={title} description={description} onClose={onClose}>
      <Form onSubmit={() => save().then(onClose, toastError)}>
        <AudienceField title={title} only={draft} onChange={setDraft} />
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
