import { useMutation, useQuery } from "@tanstack/react-query";
import { Link2 } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { publicAddress } from "@/api/session";
import { t } from "@/i18n";
import { formatDay } from "@/i18n/format";
import { settingsQuery, useEditSettings } from "@/screens/admin/api";
import { Button } from "@/ui/Button";
import { Badge, Failure, Loaded } from "@/ui/Feedback";
import { Checkbox, SelectField, TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import { ShownOnce } from "./dialogs";
import { GroupChoices, useGroupNames } from "./GroupChoices";

const queryKey = ["admin", "invitations"];

export function Invitations() {
  const open = useQuery({ queryKey, queryFn: async () => (await ok(api.GET("/admin/invitations"))).items });
  const [inviting, setInviting] = useState(false);
  const [link, setLink] = useState("");
  const groupNames = useGroupNames();
  const withdraw = useMutation({
    mutationFn: (id: string) => ok(api.DELETE("/admin/invitations/{id}", withId(id))),
    onSettled: () => refresh(...queryKey),
  });
  const invite = (
    <Button icon={Link2} onClick={() => setInviting(true)}>
      {t("accounts.invite")}
    </Button>
  );
  return (
    <Section title={t("accounts.invitations")} description={t("accounts.invitationsText")} action={invite}>
      <Failure error={open.error} retry={open.refetch} />
      {!!open.data?.length && (
        <Rows>
          {open.data.map(({ id, name, admin, groups, expires_at }) => (
            <Row
              key={id}
              title={name || t("accounts.invitation")}
              description={[t("accounts.expires", { day: formatDay(expires_at) }), ...groupNames(groups)].join(" · ")}
            >
              {admin && <Badge>{t("admin.admin")}</Badge>}
              <Button size="sm" onClick={() => withdraw.mutate(id)}>
                {t("accounts.withdraw")}
              </Button>
            </Row>
          ))}
        </Rows>
      )}
      {inviting && <InviteDialog onLink={setLink} onClose={() => setInviting(false)} />}
      {link && (
        <ShownOnce title={t("accounts.link")} text={t("accounts.linkText")} value={link} onClose={() => setLink("")} />
      )}
    </Section>
  );
}

function InviteDialog({ onLink, onClose }: { onLink: (link: string) => void; onClose: () => void }) {
  const [groups, setGroups] = useState<string[]>([]);
  const submit = async (field: (name: string) => string) => {
    const body = { name: field("name"), admin: !!field("admin"), groups };
    const { token } = await ok(api.POST("/admin/invitations", { body }));
    refresh(...queryKey);
    onLink(publicAddress(`/join#${token}`));
  };
  return (
    <FormDialog title={t("accounts.invite")} confirm={t("accounts.makeLink")} submit={submit} onClose={onClose}>
      <TextField name="name" label={t("accounts.invitee")} hint={t("accounts.inviteeHint")} autoComplete="off" />
      <GroupChoices chosen={groups} onChange={setGroups} />
      <Checkbox name="admin" label={t("admin.makeAdmin")} />
    </FormDialog>
  );
}

const modes: Api["SignUp"][] = ["closed", "approval", "open"];

export function SignUpChoice() {
  const edit = useEditSettings();
  return (
    <Section title={t("accounts.signUp")}>
      <Loaded query={useQuery(settingsQuery)}>
        {({ accounts: { sign_up } }) => (
          <SelectField
            className="card p-4"
            label={t("accounts.uninvited")}
            hint={t(`accounts.${sign_up}Text`)}
            value={sign_up}
            onChange={({ target }) => edit.mutate({ accounts: { sign_up: target.value as Api["SignUp"] } })}
          >
            {modes.map((mode) => (
              <option key={mode} value={mode}>
                {t(`accounts.${mode}`)}
              </option>
            ))}
          </SelectField>
        )}
      </Loaded>
    </Section>
  );
}
