import { useMutation, useQuery } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { type Api, api, ok, withId } from "@/api/client";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Loaded } from "@/ui/Feedback";
import { isRunning } from "../fold";
import { useChat, useLiveChat } from "../live";
import { Reply } from "../Reply";
import "./texts";

interface SideBySideProps {
  comparison: Api["Comparison"];
  second: Api["Message"];
}

/** Wider than the column of messages where there is room, and one above the other where there is little. */
export default function SideBySide({ comparison, second }: SideBySideProps) {
  const { id, fetch } = useLiveChat();
  const running = useChat(isRunning);
  const first = useQuery({
    queryKey: ["compared", id, comparison.first],
    queryFn: () => ok(api.GET("/chats/{id}/messages", { params: { path: { id }, query: { last: comparison.first } } })),
    select: ({ messages }) => messages.at(-1) as Api["Message"],
  });
  const keep = useMutation({
    mutationFn: (message: number) =>
      ok(api.POST("/chats/{id}/keep", { ...withId(id), body: { message } })).finally(fetch),
  });
  const side = (message: Api["Message"], asked = "") => {
    const model = message.outcome.model ?? asked;
    const action = (
      <Button
        size="sm"
        icon={Check}
        className="mr-1 ml-1.5"
        disabled={running || keep.isPending}
        onClick={() => keep.mutate(message.id)}
      >
        {t("comparing.keep")}
      </Button>
    );
    return (
      // biome-ignore lint/a11y/useSemanticElements: it holds no form
      <div role="group" aria-label={model} className="flex min-w-0 flex-col gap-2 rounded-2xl border px-4 py-3">
        <p className="truncate font-medium text-faint text-sm">{model}</p>
        <Reply message={message} last={false} choice={action} />
      </div>
    );
  };
  return (
    <div className="@3xl:-mx-[max(0px,(min(100cqw-3rem,76rem)-100%)/2)] flex flex-col gap-2">
      <div className="grid @2xl:grid-cols-2 items-start gap-3">
        <Loaded query={first}>{(message) => side(message)}</Loaded>
        {side(second, comparison.model)}
      </div>
      <p className="text-center text-faint text-sm">{t("comparing.text")}</p>
    </div>
  );
}
