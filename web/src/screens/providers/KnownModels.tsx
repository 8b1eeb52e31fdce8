import { useMutation, useQuery } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { useState } from "react";
import { type Api, api, ok } from "@/api/client";
import { t } from "@/i18n";
import { formatCompact, formatDay, formatMoney } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { TextField } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Row, Rows, Section } from "@/ui/Settings";
import { knownModelsQuery, refreshProviders } from "./api";

export const describePrices = ({ input, output }: Api["Prices"]) => `${formatMoney(input)} / ${formatMoney(output)}`;

function describe({ context_tokens, prices, replaces_prices }: Api["KnownModelOffer"]) {
  const notes = [
    context_tokens && t("composer.context", { value: formatCompact(context_tokens) }),
    prices && describePrices(prices),
    replaces_prices && t("providers.replacesPrices"),
  ];
  return notes.filter(Boolean).join(" · ");
}

/** What the public table of models offers for the saved ones. */
export function KnownModels() {
  const known = useQuery(knownModelsQuery).data;
  const [fetching, setFetching] = useState(false);
  const apply = useMutation({
    mutationFn: (models: string[]) => ok(api.POST("/admin/known-models/apply", { body: { models } })),
    onSuccess: refreshProviders,
  });
  if (!known) return null;
  const fetchTable = (field: (name: string) => string) =>
    ok(api.POST("/admin/known-models/refresh", { body: { url: field("url") || null } })).then(refreshProviders);
  const missing = known.offers.filter((offer) => !offer.replaces_prices).map(({ model }) => model);
  const source = known.fetched_at
    ? t("providers.tableFetched", { day: formatDay(known.fetched_at) })
    : t("providers.tableBuiltIn");
  const refresh = (
    <Button icon={RefreshCw} onClick={() => setFetching(true)}>
      {t("providers.refreshTable")}
    </Button>
  );
  return (
    <Section title={t("providers.known")} description={t("providers.knownText")} action={refresh}>
      <Rows>
        <Row title={t("providers.offers", { count: known.offers.length })} description={source}>
          {missing.length > 1 && (
            <Button size="sm" disabled={apply.isPending} onClick={() => apply.mutate(missing)}>
              {t("providers.applyMissing")}
            </Button>
          )}
        </Row>
        {known.offers.map((offer) => (
          <Row key={offer.model} title={offer.model} description={describe(offer)}>
            <Button size="sm" disabled={apply.isPending} onClick={() => apply.mutate([offer.model])}>
              {t("providers.apply")}
            </Button>
          </Row>
        ))}
      </Rows>
      {fetching && (
        <FormDialog
          width="md"
          title={t("providers.refreshTable")}
          description={t("providers.refreshText")}
          confirm={t("providers.fetch")}
          submit={fetchTable}
          onClose={() => setFetching(false)}
        >
          <TextField
            name="url"
            inputMode="url"
            autoComplete="off"
            label={t("providers.tableUrl")}
            defaultValue={known.url}
          />
        </FormDialog>
      )}
    </Section>
  );
}
