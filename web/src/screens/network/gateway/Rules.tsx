import "./texts";
import { useMutation, useQuery } from "@tanstack/react-query";
import { api, ok } from "@/api/client";
import { t } from "@/i18n";
import { formatBytes, splitList } from "@/i18n/format";
import { editSettings, type Settings } from "@/screens/admin/api";
import { TextArea, TextField } from "@/ui/Field";
import { FormCard } from "@/ui/forms";
import { Section } from "@/ui/Settings";

export function Rules({ saved }: { saved: Settings["packages"] }) {
  const cache = useQuery({
    queryKey: ["admin", "package-cache"],
    queryFn: () => ok(api.GET("/admin/package-cache")),
    staleTime: 0,
  });
  const empty = useMutation({
    mutationFn: () => ok(api.DELETE("/admin/package-cache")),
    onSuccess: () => cache.refetch(),
  });
  const save = (field: (name: string) => string) => {
    const [min_age_days, cache_mib] = [Number(field("age")), Number(field("cache"))];
    return editSettings({ packages: { denied: splitList(field("denied")), min_age_days, cache_mib } });
  };
  const held = cache.data && (
    <>
      {t("gateway.cacheHint", { size: formatBytes(cache.data.bytes) })}{" "}
      {cache.data.bytes > 0 && (
        <button type="button" className="underline hover:text-ink" onClick={() => empty.mutate()}>
          {t("gateway.emptyCache")}
        </button>
      )}
    </>
  );
  const number = { type: "number", min: 0, required: true };
  return (
    <Section title={t("gateway.rules")} description={t("gateway.rulesText")}>
      <FormCard submit={save}>
        <TextArea
          key={saved.denied.join()}
          mono
          name="denied"
          rows={3}
          label={t("gateway.denied")}
          hint={t("gateway.deniedHint")}
          spellCheck={false}
          defaultValue={saved.denied.join("\n")}
        />
        <div className="grid gap-3 sm:grid-cols-2">
          <TextField
            key={`age ${saved.min_age_days}`}
            {...number}
            name="age"
            label={t("gateway.minAge")}
            hint={t("gateway.minAgeHint")}
            unit={t("gateway.days")}
            defaultValue={saved.min_age_days}
          />
          <TextField
            key={`cache ${saved.cache_mib}`}
            {...number}
            name="cache"
            label={t("gateway.cacheLimit")}
            hint={held}
            unit="MiB"
            defaultValue={saved.cache_mib}
          />
        </div>
      </FormCard>
    </Section>
  );
}
