import "./texts";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Package, RefreshCw } from "lucide-react";
import { useDeferredValue, useState } from "react";
import { type Api, api, ok } from "@/api/client";
import { t } from "@/i18n";
import { formatMoment } from "@/i18n/format";
import { IconButton } from "@/ui/Button";
import { Badge, Empty, Loaded, More } from "@/ui/Feedback";
import { controlClass } from "@/ui/Field";
import { Row, Rows, Section } from "@/ui/Settings";

const PAGE_SIZE = 50;
const tones = { served: "good", unknown: "neutral", refused: "warn", failed: "bad" } as const;

export function Taken() {
  const [typed, setTyped] = useState("");
  const name = useDeferredValue(typed);
  const query = useInfiniteQuery({
    queryKey: ["admin", "packages", name],
    queryFn: async ({ pageParam: before }) =>
      (await ok(api.GET("/admin/packages", { params: { query: { name, before } } }))).items,
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page[PAGE_SIZE - 1]?.id,
    placeholderData: keepPreviousData,
    staleTime: 0,
  });
  const refresh = <IconButton icon={RefreshCw} label={t("network.refresh")} onClick={() => query.refetch()} />;
  return (
    <Section title={t("gateway.taken")} description={t("gateway.takenText")} action={refresh}>
      <input
        type="search"
        aria-label={t("gateway.search")}
        placeholder={t("gateway.search")}
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
        className={`${controlClass} h-9`}
      />
      <Loaded query={query}>
        {({ pages }) => (
          <Rows>
            {pages[0]?.length === 0 && <Empty icon={Package} title={t("gateway.nothingTaken")} />}
            {pages.flat().map((request) => (
              <Request key={request.id} {...request} />
            ))}
          </Rows>
        )}
      </Loaded>
      <More query={query} />
    </Section>
  );
}

function Request({ ecosystem, name, detail, purpose, subject, username, created_at, outcome }: Api["LoggedPackage"]) {
  const by = purpose === "command" ? t("gateway.inChat", { id: subject }) : t("network.by_install");
  const title = (
    <span className="font-mono text-sm">
      {name} <span className="font-normal text-faint">{detail}</span>
    </span>
  );
  return (
    <Row title={title} description={[ecosystem, username, by, formatMoment(created_at)].filter(Boolean).join(" · ")}>
      <Badge tone={tones[outcome]}>{t(`gateway.${outcome}`)}</Badge>
    </Row>
  );
}
