import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatCompact, formatDuration, formatMoment, formatMoney, formatNumber } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { Facts } from "@/ui/Feedback";
import { Popover } from "@/ui/Popover";

export function Stats({ message }: { message: Api["Message"] }) {
  const { stats, model } = message.outcome;
  if (!stats) return null;
  const { usage, cost, first_token_ms: wait, tokens_per_second: speed } = stats;
  const about = stats.estimated ? "≈ " : "";
  const price = cost != null && formatMoney(cost);
  const trigger = (
    <Button size="sm" variant="ghost" className="ml-auto">
      <span className="font-normal text-faint text-xs">
        {about}
        {t("turn.tokens", { value: formatCompact(usage.input_tokens + usage.output_tokens) })}
        {price && ` · ${price}`}
      </span>
    </Button>
  );
  return (
    <Popover trigger={trigger} title={t("turn.stats")}>
      <Facts
        rows={[
          [t("turn.model"), model],
          [t("turn.time"), formatMoment(message.created_at)],
          [t("turn.inputTokens"), about + formatNumber(usage.input_tokens)],
          [t("turn.cachedTokens"), usage.cached_tokens > 0 && formatNumber(usage.cached_tokens)],
          [t("turn.outputTokens"), about + formatNumber(usage.output_tokens)],
          [t("turn.cost"), price],
          [t("turn.firstToken"), wait != null && formatDuration(wait)],
          [t("turn.speed"), speed != null && t("turn.tokensPerSecond", { value: formatNumber(speed) })],
        ]}
      />
    </Popover>
  );
}
