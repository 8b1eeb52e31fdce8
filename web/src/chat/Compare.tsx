import { useMutation, useQuery } from "@tanstack/react-query";
import { Columns2 } from "lucide-react";
import { type Api, api, ok, withId } from "@/api/client";
import { modelsQuery } from "@/api/session";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { ModelMenu } from "./composer/ModelPicker";
import { useChatId } from "./live";

/** Has another model write the last reply. */
export function Compare({ message }: { message: Api["Message"] }) {
  const chat = useChatId();
  const others = useQuery(modelsQuery).data?.filter(({ id }) => id !== message.outcome.model);
  const compare = useMutation({
    mutationFn: (model: string) =>
      ok(api.POST("/chats/{id}/compare", { ...withId(chat), body: { message: message.id, model } })),
  });
  if (!others?.length) return null;
  const trigger = <IconButton small icon={Columns2} label={t("chat.compare")} disabled={compare.isPending} />;
  return (
    <ModelMenu trigger={trigger} align="start" models={others} value="" onChoose={(model) => compare.mutate(model)} />
  );
}
