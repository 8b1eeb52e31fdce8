import { useInfiniteQuery } from "@tanstack/react-query";
import { EyeOff } from "lucide-react";
import { api, ok } from "@/api/client";
import { t } from "@/i18n";
import { formatMoment } from "@/i18n/format";
import { RetentionNotice } from "@/screens/site/RetentionNotice";
import { Empty, Loaded, More } from "@/ui/Feedback";
import { Row, Rows, Section } from "@/ui/Settings";

export default function Reads() {
  const query = useInfiniteQuery({
    queryKey: ["reads"],
    queryFn: ({ pageParam: after }) => ok(api.GET("/me/reads", { params: { query: { after } } })),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page.next,
    staleTime: 0,
  });
  return (
    <Section title={t("oversight.reads")} description={t("oversight.readsText")}>
      <Loaded query={query}>
        {({ pages }) => (
          <Rows>
            {pages
              .flatMap((page) => page.items)
              .map(({ id, at, admin, seen, title }) => (
                <Row
                  key={id}
                  title={t(`oversight.seen_${seen}`, {
                    admin,
                    title: title == null ? t("oversight.deletedChat") : `“${title || t("shell.newChat")}”`,
                  })}
                  description={formatMoment(at)}
                />
              ))}
            {pages[0]?.items.length === 0 && <Empty icon={EyeOff} title={t("oversight.noReads")} />}
          </Rows>
        )}
      </Loaded>
      <More query={query} />
      <RetentionNotice />
    </Section>
  );
}
