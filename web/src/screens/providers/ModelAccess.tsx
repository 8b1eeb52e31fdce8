import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { type Api, api, ok, refresh } from "@/api/client";
import { t } from "@/i18n";
import { AudienceLink } from "@/screens/admin/Audience";

const accessQuery = queryOptions({
  queryKey: ["admin", "model-access"],
  queryFn: async () => (await ok(api.GET("/admin/model-access"))).items,
});

export function ModelAccess({ model }: { model: string }) {
  const all = useQuery(accessQuery).data;
  const { mutateAsync } = useMutation({
    mutationFn: (body: Api["ModelAccess"]) => ok(api.PUT("/admin/model-access", { body })),
    onSuccess: () => Promise.all([refresh(...accessQuery.queryKey), refresh("models")]),
  });
  return (
    all && (
      <span className="max-w-[35%] truncate text-sm">
        <AudienceLink
          title={t("providers.access", { model })}
          description={t("providers.accessText")}
          only={all.find((access) => access.model === model)?.only ?? null}
          onChange={(only) => mutateAsync({ model, only })}
        />
      </span>
    )
  );
}
