import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import type { ComponentProps } from "react";
import { type Api, api, ok, withId } from "@/api/client";
import { type Project, projectQuery, refreshProjects, removeMember } from "@/api/projects";
import { latest, rebase } from "@/api/rebase";
import { t } from "@/i18n";
import { Avatar } from "@/ui/Avatar";
import { Button, IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Failure } from "@/ui/Feedback";
import { Form, Select, TextField } from "@/ui/Field";
import { SwitchRow } from "@/ui/Settings";
import "./setup/texts";

const EVERYONE = "/projects/{id}/everyone";

export function People({ project, onClose }: { project: Project; onClose: () => void }) {
  const owns = project.role === "owner";
  const change = useMutation({
    mutationFn: (request: () => Promise<unknown>) => request(),
    onSuccess: refreshProjects,
    meta: { inline: true },
  });
  const share = (username: string, role: string) => () =>
    ok(
      api.POST("/projects/{id}/members", {
        ...withId(project.id),
        body: { username, role: role as Api["ProjectRole"] },
      }),
    );
  // Sharing would let someone back in who has been removed since.
  const changeRole =
    ({ id, username, role }: Api["ProjectMember"], wanted: string) =>
    async () => {
      const current = (await latest(projectQuery(project.id))).members.find((member) => member.id === id);
      return share(current?.username ?? username, rebase(role, wanted, current?.role))();
    };
  return (
    <Dialog width="md" title={t("projects.people")} description={t("projects.peopleText")} onClose={onClose}>
      <div className="flex flex-col gap-4">
        {owns && (
          <Form
            onSubmit={(field, form) =>
              change.mutate(share(field("username"), field("role")), { onSuccess: () => form.reset() })
            }
          >
            <div className="flex flex-wrap items-end justify-end gap-2">
              <TextField
                name="username"
                label={t("projects.username")}
                required
                autoComplete="off"
                autoCapitalize="none"
                className="min-w-48 flex-1"
              />
              <RoleSelect name="role" aria-label={t("projects.role")} />
              <Button type="submit" variant="primary" busy={change.isPending}>
                {t("ui.add")}
              </Button>
            </div>
          </Form>
        )}
        <Failure error={change.error} />
        <ul className="flex flex-col gap-1">
          {project.members.map(({ id, username: name, role }) => (
            <li key={id} className="flex min-h-10 items-center gap-2.5">
              <Avatar name={name} />
              <span className="wrap-anywhere min-w-0 flex-1 font-medium">{name}</span>
              {owns && role !== "owner" ? (
                <>
                  <RoleSelect
                    aria-label={t("projects.roleOf", { name })}
                    value={role}
                    onChange={(event) => change.mutate(changeRole({ id, username: name, role }, event.target.value))}
                  />
                  <IconButton
                    icon={X}
                    label={t("projects.remove", { name })}
                    onClick={() => change.mutate(() => removeMember(project.id, id))}
                  />
                </>
              ) : (
                <span className="text-faint">{t(`projects.role_${role}`)}</span>
              )}
            </li>
          ))}
        </ul>
        {(owns || project.everyone) && (
          <div className="-mx-4 -mb-3 border-t">
            <SwitchRow
              title={t("setup.everyone")}
              description={t("setup.everyoneText")}
              disabled={!owns}
              checked={project.everyone}
              onChange={(on) =>
                change.mutate(() =>
                  ok(on ? api.PUT(EVERYONE, withId(project.id)) : api.DELETE(EVERYONE, withId(project.id))),
                )
              }
            />
          </div>
        )}
      </div>
    </Dialog>
  );
}

function RoleSelect(props: ComponentProps<typeof Select>) {
  return (
    <Select {...props}>
      <option value="viewer">{t("projects.role_viewer")}</option>
      <option value="editor">{t("projects.role_editor")}</option>
    </Select>
  );
}
