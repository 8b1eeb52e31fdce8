import { t } from "@/i18n";
import { formatNumber } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { Bar } from "@/ui/Feedback";
import { Popover } from "@/ui/Popover";
import { useChat } from "../live";

export function ContextMeter() {
  const stats = useChat((chat) => chat.messages.findLast(({ outcome }) => outcome.stats?.context_limit)?.outcome.stats);
  if (!stats) return null;
  const share = Math.min(1, stats.context_tokens / stats.context_limit);
  const percent = Math.ceil(share * 100);
  const label = t("composer.contextUsed", { percent });
  const trigger = (
    <Button size="sm" variant="ghost" aria-label={label} title={label} className="h-8! px-2!">
      <svg aria-hidden="true" viewBox="0 0 16 16" className="size-4 -rotate-90 fill-none stroke-2">
        <circle cx="8" cy="8" r="6.5" className="stroke-line-strong" />
        <circle
          cx="8"
          cy="8"
          r="6.5"
          pathLength="100"
          strokeLinecap="round"
          strokeDasharray={`${percent} 100`}
          className={share > 0.75 ? "stroke-warn" : "stroke-accent"}
        />
      </svg>
      <span className="font-normal text-faint text-xs max-sm:hidden">{percent}%</span>
    </Button>
  );
  return (
    <Popover trigger={trigger} title={label}>
      <Bar label={label} share={share} warn={share > 0.75} />
      <p className="mt-2.5 text-sm text-soft">
        {t("composer.contextText", {
          used: formatNumber(stats.context_tokens),
          limit: formatNumber(stats.context_limit),
        })}
      </p>
    </Popover>
  );
}
