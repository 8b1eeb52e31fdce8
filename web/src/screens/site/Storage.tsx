import "./texts";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, ok } from "@/api/client";
import { latest } from "@/api/rebase";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { editSettings, type Settings, settingsQuery } from "@/screens/admin/api";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { Facts, Failure, Loaded } from "@/ui/Feedback";
import { Checkbox, Form, TextField } from "@/ui/Field";
import { Row, Rows, Section } from "@/ui/Settings";

const sizeOf = (user: Api["UserStorage"]) => user.chat_bytes + user.project_bytes + user.file_bytes;
const chats = (count: number) => t("site.chats", { count });

export default function Storage() {
  const query = useQuery({
    queryKey: ["admin", "storage"],
    queryFn: async () => (await ok(api.GET("/admin/storage"))).items,
  });
  const total = query.data?.reduce((sum, user) => sum + sizeOf(user), 0);
  return (
    <>
      <Section title={t("site.retention")} description={t("site.retentionText")}>
        <Loaded query={useQuery(settingsQuery)}>
          {({ retention }) => <Retention key={JSON.stringify(retention)} saved={retention} />}
        </Loaded>
      </Section>
      <Section
        title={t("site.byUser")}
        description={total === undefined ? "" : t("site.total", { size: formatBytes(total) })}
      >
        <Loaded query={query}>
          {(users) => (
            <Rows>
              {users.map((user) => (
                <Row
                  key={user.user}
                  title={user.username}
                  description={t("site.sizes", {
                    chats: chats(user.chats),
                    messages: formatBytes(user.chat_bytes),
                    projects: formatBytes(user.project_bytes),
                    files: formatBytes(user.file_bytes),
                    quota: formatBytes(user.max_file_bytes),
                  })}
                >
                  <span className="text-soft tabular-nums">{formatBytes(sizeOf(user))}</span>
                </Row>
              ))}
            </Rows>
          )}
        </Loaded>
      </Section>
    </>
  );
}

/** A period is set only after the admin has seen what it would delete. */
function Retention({ saved }: { saved: Settings["retention"] }) {
  const [wanted, setWanted] = useState(saved);
  const save = useMutation({
    mutationFn: async () => {
      const { days, keep_pinned } = wanted;
      // Merged with another admin's change, the two fields could delete more than either admin was shown.
      const run = async () => {
        const { retention } = await latest(settingsQuery);
        if (retention.days !== saved.days || retention.keep_pinned !== saved.keep_pinned)
          throw new Error(t("ui.outOfDate"));
        await editSettings({ retention: wanted });
      };
      if (days === null) return run();
      const { items } = await ok(api.GET("/admin/retention", { params: { query: { days, keep_pinned } } }));
      const count = items.reduce((sum, user) => sum + user.chats, 0);
      ask({
        title: t("site.confirmTitle", { count: days }),
        text: count > 0 ? t("site.confirmText", { chats: chats(count) }) : t("site.confirmNone"),
        details: count > 0 && <Facts rows={items.map((user) => [user.username, chats(user.chats)])} />,
        confirm: t("site.confirm"),
        danger: true,
        run,
      });
    },
    meta: { inline: true },
  });
  return (
    <Form className="card p-4" onSubmit={() => save.mutate()}>
      <div className="flex flex-wrap items-end gap-x-6 gap-y-2">
        <TextField
          type="number"
          min={1}
          max={65535}
          label={t("site.days")}
          unit={t("site.dayUnit")}
          placeholder={t("site.never")}
          className="w-48"
          value={wanted.days ?? ""}
          onChange={({ target }) => setWanted({ ...wanted, days: target.value ? Number(target.value) : null })}
        />
        <Checkbox
          label={t("site.keepPinned")}
          className="h-9"
          checked={wanted.keep_pinned}
          onChange={({ target }) => setWanted({ ...wanted, keep_pinned: target.checked })}
        />
      </div>
      <Failure error={save.error} />
      {(wanted.days !== saved.days || wanted.keep_pinned !== saved.keep_pinned) && (
        <Button type="submit" variant="primary" busy={save.isPending} className="self-end">
          {t("ui.save")}
        </Button>
      )}
    </Form>
  );
}
