import "./texts";
import type { Api } from "@/api/client";
import { fromServer, t } from "@/i18n";
import { useServerTexts } from "@/i18n/server";
import { Callout } from "@/ui/Feedback";
import { Fold } from "@/ui/Fold";

export default function Transcript({ path, text, problem }: Extract<Api["Part"], { type: "transcript" }>) {
  useServerTexts();
  if (problem) return <Callout tone="warn">{t("voice.notTranscribed", { path, cause: fromServer(problem) })}</Callout>;
  return (
    <div className="max-w-[88%] text-sm">
      <Fold
        summary={<span className="truncate">{t("voice.transcript", { path })}</span>}
        className="ml-auto text-faint hover:text-ink"
      >
        <p className="card wrap-anywhere whitespace-pre-wrap px-3 py-2">{text || t("voice.silence")}</p>
      </Fold>
    </div>
  );
}
