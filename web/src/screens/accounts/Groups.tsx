import { useQuery } from "@tanstack/react-query";
import { Pencil, Plus, Trash2, UsersRound } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { latest, rebasedPatch } from "@/api/rebase";
import { useSession } from "@/api/session";
import { t } from "@/i18n";
import { groupsQuery, usersQuery } from "@/screens/admin/api";
import { Choices } from "@/screens/admin/Choices";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Empty, Loaded } from "@/ui/Feedback";
import { TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";

type Group = Api["Group"];

const changed = () => Promise.all([refresh("admin"), refresh("session")]);

const erase = ({ id, name }: Group) =>
  ask({
    title: t("accounts.eraseTitle", { name }),
    text: t("accounts.eraseGroupText"),
    confirm: t("ui.delete"),
    danger: true,
    run: () => ok(api.DELETE("/admin/groups/{id}", withId(id))).then(changed),
  });

const describe = ({ members, sso_name }: Group) =>
  [t("accounts.memberCount", { count: members.length }), sso_name && t("accounts.follows", { name: sso_name })]
    .filter(Boolean)
    .join(" · ");

export default function Groups() {
  const [editing, setEditing] = useState<Group | "new">();
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setEditing("new")}>
      {t("accounts.addGroup")}
    </Button>
  );
  return (
    <Section title={t("accounts.groups")} description={t("accounts.groupsText")} action={add}>
      <Loaded query={useQuery(groupsQuery)}>
        {(groups) => (
          <Rows>
            {groups.map((group) => (
              <Row key={group.id} title={group.name} description={describe(group)}>
                <IconButton icon={Pencil} label={t("ui.edit")} onClick={() => setEditing(group)} />
                <IconButton icon={Trash2} label={t("ui.delete")} onClick={() => erase(group)} />
              </Row>
            ))}
            {groups.length === 0 && <Empty icon={UsersRound} title={t("accounts.noGroups")} />}
          </Rows>
        )}
      </Loaded>
      {editing && <GroupDialog group={editing === "new" ? undefined : editing} onClose={() => setEditing(undefined)} />}
    </Section>
  );
}

function GroupDialog({ group, onClose }: { group?: Group; onClose: () => void }) {
  const mappable = !!useSession().sso || !!group?.sso_name;
  const users = useQuery(usersQuery).data?.map(({ id, username }) => ({ id, name: username }));
  const [members, setMembers] = useState(group?.members ?? []);
  const submit = async (field: (name: string) => string) => {
    const body = { name: field("name"), sso_name: field("sso_name"), members };
    if (group) {
      const asTyped = (it: Group) => ({ ...it, sso_name: it.sso_name ?? "" });
      const current = (await latest(groupsQuery)).find(({ id }) => id === group.id) ?? group;
      await ok(
        api.PATCH("/admin/groups/{id}", {
          ...withId(group.id),
          body: rebasedPatch(asTyped(group), body, asTyped(current)),
        }),
      );
    } else await ok(api.POST("/admin/groups", { body }));
    await changed();
  };
  return (
    <FormDialog
      title={t(group ? "accounts.editGroup" : "accounts.addGroup")}
      confirm={t(group ? "ui.save" : "ui.add")}
      submit={submit}
      onClose={onClose}
    >
      <TextField name="name" label={t("accounts.name")} defaultValue={group?.name} autoComplete="off" required />
      {mappable && (
        <TextField
          name="sso_name"
          label={t("accounts.ssoName")}
          hint={t("accounts.ssoNameHint")}
          defaultValue={group?.sso_name ?? ""}
          autoComplete="off"
        />
      )}
      <Choices label={t("accounts.members")} choices={users ?? []} chosen={members} onChange={setMembers} />
    </FormDialog>
  );
}
