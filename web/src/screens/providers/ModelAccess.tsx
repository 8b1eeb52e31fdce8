import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { api, ok, refresh } from "@/api/client";
import { latest, rebase } from "@/api/rebase";
import { t } from "@/i18n";
import { type Audience, AudienceLink } from "@/screens/admin/Audience";

const accessQuery = queryOptions({
  queryKey: ["admin", "model-access"],
  queryFn: async () => (await ok(api.GET("/admin/model-access"))).items,
});

export function ModelAccess({ model }: { model: string }) {
  const all = useQuery(accessQuery).data;
  const audienceIn = (list: typeof all) => list?.find((access) => access.model === model)?.only ?? null;
  const { mutateAsync } = useMutation({
    mutationFn: async (wanted: Audience) => {
      const only = rebase(audienceIn(all), wanted, audienceIn(await latest(accessQuery)));
      return ok(api.PUT("/admin/model-access", { body: { model, only } }));
    },
    onSuccess: () => Promise.all([refresh(...accessQuery.queryKey), refresh("models")]),
  });
  return (
    all && (
      <span className="max-w-[35%] truncate text-sm">
        <AudienceLink
          title={t("providers.access", { model })}
          description={t("providers.accessText")}
          only={audienceIn(all)}
          onChange={(only) => mutateAsync(only)}
        />
      </span>
    )
  );
}
