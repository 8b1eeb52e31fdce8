import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { askWithdraw, sharePath, sharesQuery } from "@/chat/sharing/api";
import { t } from "@/i18n";
import { formatDay } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { Loaded, More } from "@/ui/Feedback";
import { Row, Rows, Section } from "@/ui/Settings";

export default function Shares() {
  return (
    <>
      <List own={false} />
      <List own />
    </>
  );
}

function List({ own }: { own: boolean }) {
  const query = useInfiniteQuery(sharesQuery(own));
  return (
    <Section title={t(own ? "sharing.byYou" : "sharing.withYou")}>
      <Loaded query={query}>
        {({ pages }) => {
          const shares = pages.flatMap((page) => page.items);
          return (
            <Rows>
              {shares.map((share) => (
                <Row
                  key={share.id}
                  title={
                    <Link href={sharePath(share.id)} className="hover:underline">
                      {share.title}
                    </Link>
                  }
                  description={`${own ? share.with.join(", ") : share.owner} · ${formatDay(share.updated_at)}`}
                >
                  {own && (
                    <Button size="sm" onClick={() => askWithdraw(share)}>
                      {t("sharing.withdraw")}
                    </Button>
                  )}
                </Row>
              ))}
              {shares.length === 0 && (
                <p className="px-4 py-3 text-faint">{t(own ? "sharing.noneByYou" : "sharing.noneWithYou")}</p>
              )}
            </Rows>
          );
        }}
      </Loaded>
      <More query={query} />
    </Section>
  );
}
