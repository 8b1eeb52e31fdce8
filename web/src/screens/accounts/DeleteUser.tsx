import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, ok, withId } from "@/api/client";
import { t } from "@/i18n";
import { Facts, Loaded } from "@/ui/Feedback";
import { Checkbox } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";

interface DeleteUserProps {
  user: Api["Account"];
  onDeleted: () => Promise<unknown>;
  onClose: () => void;
}

export function DeleteUser({ user: { id, username }, onDeleted, onClose }: DeleteUserProps) {
  const [handOver, setHandOver] = useState(true);
  const shared = useQuery({
    queryKey: ["shared projects", id],
    queryFn: async () => (await ok(api.GET("/admin/users/{id}/shared-projects", withId(id)))).items,
    gcTime: 0,
  });
  const params = { path: { id }, query: handOver ? undefined : { erase_shared_projects: true } };
  return (
    <FormDialog
      danger
      title={t("accounts.eraseTitle", { name: username })}
      description={t("accounts.eraseText")}
      confirm={t("accounts.erase")}
      submit={() => ok(api.DELETE("/admin/users/{id}", { params })).then(onDeleted)}
      onClose={onClose}
    >
      <Loaded query={shared}>
        {(projects) =>
          projects.length > 0 && (
            <div className="flex flex-col gap-2">
              <Checkbox
                label={t("accounts.handOver", { count: projects.length })}
                checked={handOver}
                onChange={({ target }) => setHandOver(target.checked)}
              />
              <Facts
                rows={projects.map(({ name, heir }) => [
                  name,
                  t(handOver ? "accounts.goesTo" : "accounts.erasedForAll", { heir }),
                ])}
              />
            </div>
          )
        }
      </Loaded>
    </FormDialog>
  );
}
