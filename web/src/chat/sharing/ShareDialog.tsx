import { useMutation, useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { Link } from "wouter";
import { type Api, api, ok, withId } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { publicAddress } from "@/api/session";
import { t } from "@/i18n";
import { formatMoment } from "@/i18n/format";
import { Button, CopyButton } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Failure, Loaded } from "@/ui/Feedback";
import { Form, TextField } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { askWithdraw, previewQuery, refreshShares, sharePath, sharesOfChatQuery } from "./api";
import { Included } from "./Included";

/** Groups' names may have spaces. */
const namesIn = (text: string) => text.split(/[,，、;；]/).flatMap((name) => name.trim() || []);

export default function ShareDialog({ chat, onClose }: { chat: string; onClose: () => void }) {
  const [adding, setAdding] = useState(false);
  return (
    <Dialog width="md" title={t("sharing.title")} description={t("sharing.text")} onClose={onClose}>
      <Loaded query={useQuery(sharesOfChatQuery(chat))}>
        {(shares) => (
          <div className="flex flex-col gap-5 divide-y *:not-last:pb-5">
            {shares.map((share) => (
              <Existing key={share.id} chat={chat} share={share} onLeave={onClose} />
            ))}
            {adding || shares.length === 0 ? (
              <New chat={chat} onShared={() => setAdding(false)} />
            ) : (
              <div className="-mt-2 -mb-2 -ml-2">
                <Button size="sm" variant="ghost" icon={Plus} onClick={() => setAdding(true)}>
                  {t("sharing.another")}
                </Button>
              </div>
            )}
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

function Readers(props: ComponentProps<"input">) {
  return (
    <TextField name="with" label={t("sharing.with")} required autoComplete="off" autoCapitalize="none" {...props} />
  );
}

function New({ chat, onShared }: { chat: string; onShared: () => void }) {
  const share = useMutation({
    mutationFn: (body: Api["ShareEdit"]) =>
      ok(api.POST("/chats/{id}/shares", { ...withId(chat), body })).then(refreshShares),
    onSuccess: onShared,
    meta: { inline: true },
  });
  return (
    <Loaded query={useQuery(previewQuery(chat))}>
      {(included) => (
        <Form onSubmit={(field) => share.mutate({ with: namesIn(field("with")), message: included.message })}>
          <Readers placeholder={t("sharing.withHint")} />
          <Included {...included} />
          <p className="-mt-2 text-faint text-sm">{t("sharing.leftOut")}</p>
          <Failure error={share.error} />
          <DialogActions>
            <Button type="submit" variant="primary" busy={share.isPending}>
              {t("chat.share")}
            </Button>
          </DialogActions>
        </Form>
      )}
    </Loaded>
  );
}

function Existing({ chat, share, onLeave }: { chat: string; share: Api["Share"]; onLeave: () => void }) {
  const [typed, setTyped] = useState<{ from: string[]; text: string }>();
  // The list on show is refreshed, but what is typed was made from the list as it was.
  const seen = typed?.from ?? share.with;
  const now = useQuery(previewQuery(chat)).data;
  const edit = useMutation({
    mutationFn: async (change: Api["ShareEdit"]) => {
      const current = (await latest(sharesOfChatQuery(chat))).find(({ id }) => id === share.id)?.with;
      const body = { ...change, with: change.with && rebase(seen, change.with, current ?? seen) };
      await ok(api.PATCH("/shares/{id}", { ...withId(share.id), body })).finally(refreshShares);
    },
    meta: { inline: true },
  });
  const address = publicAddress(sharePath(share.id));
  const hasMoved = now && JSON.stringify(now) !== JSON.stringify(share.included);
  return (
    <section className="flex flex-col gap-3">
      <Form
        onSubmit={(field) => edit.mutate({ with: namesIn(field("with")) }, { onSuccess: () => setTyped(undefined) })}
      >
        <div className="flex items-end gap-2">
          <Readers
            value={typed?.text ?? share.with.join(", ")}
            onChange={(it) => setTyped({ from: seen, text: it.target.value })}
            className="flex-1"
          />
          {typed !== undefined && (
            <Button type="submit" variant="primary" busy={edit.isPending}>
              {t("ui.save")}
            </Button>
          )}
        </div>
      </Form>
      <div className="flex items-center gap-1">
        <Link href={sharePath(share.id)} title={t("sharing.asReaders")} className="link truncate" onClick={onLeave}>
          {address}
        </Link>
        <CopyButton text={address} label={t("sharing.copyLink")} />
      </div>
      <Included {...share.included} />
      {now && (
        <Fold key={share.updated_at} summary={t(hasMoved ? "sharing.hasMoved" : "sharing.isCurrent")}>
          <div className="mt-1 flex flex-col gap-2">
            <Included {...now} />
            <Button
              size="sm"
              className="self-end"
              busy={edit.isPending}
              onClick={() => edit.mutate({ message: now.message })}
            >
              {t("sharing.update")}
            </Button>
          </div>
        </Fold>
      )}
      <Failure error={edit.error} />
      <div className="flex items-center justify-between gap-3 text-faint text-sm">
        {t("sharing.asOf", { time: formatMoment(share.updated_at) })}
        <Button size="sm" onClick={() => askWithdraw(share)}>
          {t("sharing.withdraw")}
        </Button>
      </div>
    </section>
  );
}
