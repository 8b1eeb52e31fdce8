import { useMutation, useQuery } from "@tanstack/react-query";
import { KeyRound, MoreHorizontal, Pencil, Plus, Trash2, UserCheck, UserX } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { latest, rebasedPatch } from "@/api/rebase";
import { useSession } from "@/api/session";
import { t } from "@/i18n";
import { formatDay } from "@/i18n/format";
import { usersQuery } from "@/screens/admin/api";
import { Avatar } from "@/ui/Avatar";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Badge, Loaded } from "@/ui/Feedback";
import { Checkbox, controlClass, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Menu, MenuItem, MenuSeparator } from "@/ui/Menu";
import { Row, Rows, Section } from "@/ui/Settings";
import { DeleteUser } from "./DeleteUser";
import { type Once, ShownOnce } from "./dialogs";
import { GroupChoices, useGroupNames } from "./GroupChoices";
import { Invitations, SignUpChoice } from "./Invitations";

type Account = Api["Account"];

const PAGE = 50;
const changed = () => Promise.all([refresh("admin"), refresh("session")]);
const edit = (id: string, body: Api["AccountChange"]) =>
  ok(api.PATCH("/admin/users/{id}", { ...withId(id), body })).then(changed);

export default function Users() {
  return (
    <>
      <Accounts />
      <Invitations />
      <SignUpChoice />
    </>
  );
}

function Accounts() {
  const [editing, setEditing] = useState<Account | "new">();
  const [filter, setFilter] = useState("");
  const [most, setMost] = useState(PAGE);
  const groupNames = useGroupNames();
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setEditing("new")}>
      {t("admin.addUser")}
    </Button>
  );
  const describe = (user: Account) => [
    t("admin.joined", { day: formatDay(user.created_at) }),
    user.has_totp && t("accounts.twoStep"),
    user.has_sso && t("accounts.sso"),
    groupNames(user.groups).join(", "),
  ];
  return (
    <Section title={t("admin.accounts")} description={t("accounts.accountsText")} action={add}>
      <Loaded query={useQuery(usersQuery)}>
        {(users) => {
          const found = users.filter(({ username }) => username.includes(filter.trim().toLowerCase()));
          return (
            <>
              {(users.length > 10 || filter) && (
                <input
                  type="search"
                  aria-label={t("accounts.filter")}
                  placeholder={t("accounts.filter")}
                  className={`${controlClass} h-9`}
                  onChange={(event) => setFilter(event.target.value)}
                />
              )}
              <Rows>
                {found.slice(0, most).map((user) => (
                  <Row
                    key={user.id}
                    leading={<Avatar name={user.username} />}
                    title={user.username}
                    description={describe(user).filter(Boolean).join(" · ")}
                  >
                    {user.waiting && <Badge tone="warn">{t("accounts.waiting")}</Badge>}
                    {!user.active && !user.waiting && <Badge>{t("admin.inactive")}</Badge>}
                    {user.admin && <Badge>{t("admin.admin")}</Badge>}
                    <Actions user={user} onEdit={() => setEditing(user)} />
                  </Row>
                ))}
                {found.length === 0 && <Row title={t("accounts.noMatch")} />}
              </Rows>
              {found.length > most && (
                <Button size="sm" variant="ghost" onClick={() => setMost(most + PAGE)}>
                  {t("ui.more")}
                </Button>
              )}
            </>
          );
        }}
      </Loaded>
      {editing && <UserDialog user={editing === "new" ? undefined : editing} onClose={() => setEditing(undefined)} />}
    </Section>
  );
}

function Actions({ user, onEdit }: { user: Account; onEdit: () => void }) {
  const { id, username: name, active, waiting } = user;
  const [deleting, setDeleting] = useState(false);
  const isOwn = useSession().user.id === id;
  const [once, setOnce] = useState<Once>();
  const activate = useMutation({ mutationFn: () => edit(id, { active: true }) });
  const confirm = (action: "reset" | "deactivate", run: () => Promise<unknown>) => () =>
    ask({
      title: t(`accounts.${action}Title`, { name }),
      text: t(`accounts.${action}Text`),
      confirm: t(`accounts.${action}`),
      danger: true,
      run,
    });
  const reset = async () => {
    const { password } = await ok(api.POST("/admin/users/{id}/reset", withId(id)));
    setOnce({ title: t("accounts.newPassword", { name }), text: t("accounts.newPasswordText"), value: password });
    changed();
  };
  return (
    <>
      <Menu trigger={<IconButton icon={MoreHorizontal} label={t("ui.actionsFor", { name })} />}>
        <MenuItem icon={Pencil} onClick={onEdit}>
          {t("ui.edit")}
        </MenuItem>
        {!isOwn && (
          <>
            <MenuItem icon={KeyRound} onClick={confirm("reset", reset)}>
              {t("accounts.reset")}
            </MenuItem>
            <MenuItem
              icon={active ? UserX : UserCheck}
              onClick={active ? confirm("deactivate", () => edit(id, { active: false })) : () => activate.mutate()}
            >
              {t(active ? "accounts.deactivate" : waiting ? "accounts.approve" : "accounts.activate")}
            </MenuItem>
            <MenuSeparator />
            <MenuItem danger icon={Trash2} onClick={() => setDeleting(true)}>
              {t("accounts.erase")}
            </MenuItem>
          </>
        )}
      </Menu>
      {deleting && <DeleteUser user={user} onDeleted={changed} onClose={() => setDeleting(false)} />}
      {once && <ShownOnce {...once} onClose={() => setOnce(undefined)} />}
    </>
  );
}

function UserDialog({ user, onClose }: { user?: Account; onClose: () => void }) {
  const { sso } = useSession();
  const [groups, setGroups] = useState(user?.groups ?? []);
  const submit = async (field: (name: string) => string) => {
    const body = { username: field("username"), admin: !!field("admin"), groups };
    if (user) {
      const current = (await latest(usersQuery)).find(({ id }) => id === user.id);
      return edit(user.id, rebasedPatch(user, body, current));
    }
    return ok(api.POST("/admin/users", { body: { ...body, password: field("password") || null } })).then(changed);
  };
  return (
    <FormDialog
      title={t(user ? "accounts.editUser" : "admin.addUser")}
      confirm={t(user ? "ui.save" : "ui.add")}
      submit={submit}
      onClose={onClose}
    >
      <TextField
        name="username"
        label={t("auth.username")}
        defaultValue={user?.username}
        autoComplete="off"
        autoCapitalize="none"
        required
      />
      {!user && (
        <TextField
          name="password"
          label={t("auth.password")}
          hint={t(sso ? "accounts.passwordOrSso" : "auth.passwordHint")}
          type="password"
          autoComplete="new-password"
          required={!sso}
        />
      )}
      <GroupChoices chosen={groups} onChange={setGroups} />
      <Checkbox name="admin" label={t("admin.makeAdmin")} defaultChecked={user?.admin} />
    </FormDialog>
  );
}
