import "./texts";
import { useMutation } from "@tanstack/react-query";
import { Check, Mic, RefreshCw, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { api, ok, rawBody } from "@/api/client";
import { t } from "@/i18n";
import { focusComposer } from "@/lib/focus";
import { IconButton, Spinner } from "@/ui/Button";
import { toastError } from "@/ui/Toasts";
import { type Recording, record } from "./recording";

/** Then it ends by itself, well within what the server takes. */
const MAX_SECONDS = 600;

/** The words go into the draft, so the person reads them before they count as their own. */
export default function Dictation({
  onText,
  onBusy,
}: {
  onText: (text: string) => void;
  onBusy: (busy: boolean) => void;
}) {
  const [recording, setRecording] = useState<Recording>();
  const shown = useRef(true);
  const opening = useMutation({
    mutationFn: record,
    onSuccess: (opened) => (shown.current ? setRecording(opened) : opened.stop()),
  });
  const request = useRef<AbortController>(undefined);
  const hearing = useMutation({
    mutationFn: (sound: Blob) => {
      request.current = new AbortController();
      return ok(api.POST("/transcriptions", { ...rawBody(sound), signal: request.current.signal }));
    },
    onSuccess: ({ text }) => (text ? onText(text) : toastError(new Error(t("voice.silence")))),
    onError: (error) => shown.current || toastError(error),
    meta: { inline: true },
  });
  const { mutate } = hearing;
  const busy = recording !== undefined || hearing.isPending;
  useEffect(() => {
    onBusy(busy);
    return () => onBusy(false);
  }, [busy, onBusy]);
  // However it ends, also by leaving the chat or losing the microphone, what was said is kept.
  useEffect(() => {
    recording?.sound.then((sound) => {
      setRecording(undefined);
      if (sound) mutate(sound);
    });
    return () => recording?.stop();
  }, [recording, mutate]);
  useEffect(() => {
    shown.current = true;
    return () => {
      shown.current = false;
    };
  }, []);

  if (hearing.isPending) {
    const discard = () => {
      request.current?.abort();
      hearing.reset();
    };
    return (
      <>
        <IconButton icon={X} label={t("voice.discard")} onClick={discard} />
        <span role="status" aria-label={t("voice.transcribing")} className="p-2 pointer-coarse:p-3 text-faint">
          <Spinner />
        </span>
      </>
    );
  }
  if (hearing.isError) {
    return (
      <Overlay>
        <IconButton icon={X} label={t("voice.discard")} onClick={hearing.reset} />
        <p role="alert" className="max-h-full flex-1 overflow-y-auto text-bad text-xs" tabIndex={0}>
          {hearing.error.message}
        </p>
        <IconButton
          icon={RefreshCw}
          variant="primary"
          label={t("voice.again")}
          onClick={() => mutate(hearing.variables)}
        />
      </Overlay>
    );
  }
  if (recording) return <Listening recording={recording} />;
  return (
    <IconButton icon={Mic} label={t("voice.dictate")} disabled={opening.isPending} onClick={() => opening.mutate()} />
  );
}

/** Lies over the composer's row of buttons, which has no room for more on a phone. */
function Overlay({ children }: { children: React.ReactNode }) {
  return (
    <div className="absolute inset-0 z-10 flex items-center gap-2 rounded-b-2xl bg-raised p-2 pt-1">{children}</div>
  );
}

function Listening({ recording }: { recording: Recording }) {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => {
      const elapsed = Math.floor((performance.now() - recording.began) / 1000);
      if (elapsed >= MAX_SECONDS) recording.stop();
      setSeconds(elapsed);
    }, 250);
    return () => clearInterval(timer);
  }, [recording]);
  const end = (how: () => void) => () => {
    how();
    focusComposer();
  };
  return (
    <Overlay>
      <IconButton icon={X} label={t("voice.discard")} onClick={end(recording.discard)} />
      <span className="ml-auto size-2 rounded-full bg-bad motion-safe:animate-pulse" />
      <span role="timer" className="mr-1 text-sm text-soft tabular-nums">
        {`${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`}
      </span>
      <IconButton autoFocus icon={Check} variant="primary" label={t("voice.finish")} onClick={end(recording.stop)} />
    </Overlay>
  );
}
