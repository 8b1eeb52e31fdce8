import { useMutation } from "@tanstack/react-query";
import { MessageSquareOff, Users } from "lucide-react";
import { useEffect, useMemo } from "react";
import { Link } from "wouter";
import { useStore } from "zustand";
import { type Api, api, hasStatus, ok, queries, withId } from "@/api/client";
import { modelsQuery, useSession } from "@/api/session";
import { chatPath, refreshChats } from "@/chat/api";
import { LiveChatContext, useChat } from "@/chat/live";
import { Messages } from "@/chat/Messages";
import { useFollow } from "@/chat/useFollow";
import { t } from "@/i18n";
import { formatMoment } from "@/i18n/format";
import { navigate } from "@/lib/address";
import { Button, buttonClass } from "@/ui/Button";
import { Callout, Empty, Loaded } from "@/ui/Feedback";
import { TopBar } from "@/ui/TopBar";
import { Snapshot } from "./snapshot";

export default function SharedChat({ params: { id } }: { params: { id: string } }) {
  const snapshot = useMemo(() => new Snapshot(id), [id]);
  const { chat, error } = useStore(snapshot.store);
  useEffect(() => void snapshot.fetch(), [snapshot]);
  return (
    <LiveChatContext value={snapshot}>
      <TopBar title={chat?.title} icon={chat && Users} />
      {hasStatus(error, 404) ? (
        <Empty icon={MessageSquareOff} title={t("sharing.gone")} text={t("sharing.goneText")} />
      ) : (
        <Loaded query={{ data: snapshot.share, error: error ?? null, refetch: snapshot.fetch }}>
          {(share) => <Conversation share={share} />}
        </Loaded>
      )}
    </LiveChatContext>
  );
}

function Conversation({ share: { id, owner, chat, updated_at } }: { share: Api["Share"] }) {
  const wishes = [useChat(({ messages }) => messages.at(-1)?.outcome.model), useSession().default_model];
  const goOn = useMutation({
    mutationFn: async () => {
      const open = (await queries.fetchQuery(modelsQuery)).map((model) => model.id);
      const model = wishes.find((wish) => open.includes(wish ?? "")) ?? open[0] ?? "";
      return ok(api.POST("/shares/{id}/continue", { ...withId(id), body: { model } }));
    },
    onSuccess: refreshChats,
  });
  const action = chat ? (
    <Link href={chatPath(chat)} className={buttonClass({ size: "sm" })}>
      {t("sharing.openOwn")}
    </Link>
  ) : (
    <Button
      size="sm"
      variant="primary"
      busy={goOn.isPending}
      onClick={() => goOn.mutate(undefined, { onSuccess: (made) => navigate(chatPath(made.id)) })}
    >
      {t("sharing.continue")}
    </Button>
  );
  return (
    <>
      <Messages follow={useFollow()} />
      <div className="mx-auto w-full max-w-column px-3 pb-3 sm:px-7">
        <Callout icon={Users} action={action}>
          {t(chat ? "sharing.yours" : "sharing.theirs", { owner, time: formatMoment(updated_at) })}
        </Callout>
      </div>
    </>
  );
}
