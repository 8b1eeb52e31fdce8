import { useQuery } from "@tanstack/react-query";
import { type Api, api, ok, refresh, withId } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { promptsQuery } from "@/chat/prompts/api";
import { PromptList } from "@/chat/prompts/PromptList";
import { t } from "@/i18n";
import { Loaded } from "@/ui/Feedback";

async function change(before?: Api["SavedPrompt"], after?: Api["Prompt"]) {
  if (!before) return ok(api.POST("/me/prompts", { body: after as Api["Prompt"] }));
  if (!after) return ok(api.DELETE("/me/prompts/{id}", withId(before.id)));
  const current = (await latest(promptsQuery)).find(({ id }) => id === before.id) ?? before;
  return ok(api.PUT("/me/prompts/{id}", { ...withId(before.id), body: rebase(before, after, current) }));
}

export default function Prompts() {
  return (
    <Loaded query={useQuery(promptsQuery)}>
      {(prompts) => (
        <PromptList
          title={t("prompts.title")}
          description={t("prompts.text")}
          none={t("prompts.none")}
          prompts={prompts}
          change={(before, after) => change(before, after).finally(() => refresh("prompts"))}
        />
      )}
    </Loaded>
  );
}
