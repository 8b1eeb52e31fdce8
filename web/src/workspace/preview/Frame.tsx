import { ShieldAlert } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Empty, Loading } from "@/ui/Feedback";

/** A message can trail the load of the page that sent it. */
const READY_PATIENCE_MS = 4000;

/** The chats whose pages the person has agreed to show, until this tab is closed. */
const agreed = new Set<string>();

/** What `web/framed` sends. After `ready` the sender is the model's page, so any of it may be false. */
export type Report = Partial<Record<"ready" | "sealed" | "loaded" | "path" | "error", unknown>>;

interface FrameProps {
  chat: string;
  title: string;
  /** The panel's own page, which holds the preview's frame. */
  frame: string;
  /** What to show, once the preview has proved to be within reach. */
  address: string;
  onReport: (report: Report) => void;
  onUnreachable: () => void;
}

export function Frame({ chat, title, frame, address, onReport, onUnreachable }: FrameProps) {
  const outer = useRef<HTMLIFrameElement>(null);
  const [stage, setStage] = useState<"loading" | "loaded" | "asking" | "shown">("loading");
  const inner = () => outer.current?.contentWindow?.frames[0];
  const show = () => {
    // Unlike setting `src`, this leaves the browser's history alone.
    inner()?.location.replace(address);
    setStage("shown");
  };

  const receive = useEffectEvent(({ source, data }: MessageEvent<Report | null>) => {
    if (!source || source !== inner() || !data) return;
    if (stage === "shown") onReport(data);
    else if (data.ready && (data.sealed || agreed.has(chat))) show();
    else if (data.ready) setStage("asking");
  });
  useEffect(() => {
    const listen = (event: MessageEvent) => receive(event);
    addEventListener("message", listen);
    return () => removeEventListener("message", listen);
  }, []);

  const giveUp = useEffectEvent(onUnreachable);
  useEffect(() => {
    if (stage !== "loaded") return;
    const timer = setTimeout(() => giveUp(), READY_PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [stage]);

  return (
    <div className="relative flex min-h-0 flex-1">
      <iframe
        ref={outer}
        title={title}
        src={frame}
        onLoad={() => setStage((now) => (now === "loading" ? "loaded" : now))}
        className="min-w-0 flex-1 bg-paper scheme-light"
      />
      {stage !== "shown" && (
        <div className="absolute inset-0 flex bg-page">
          {stage === "asking" ? (
            <Empty icon={ShieldAlert} title={t("preview.askTitle")} text={t("preview.askText")}>
              <Button
                onClick={() => {
                  agreed.add(chat);
                  show();
                }}
              >
                {t("preview.showAnyway")}
              </Button>
            </Empty>
          ) : (
            <Loading />
          )}
        </div>
      )}
    </div>
  );
}
