import { t } from "@/i18n";

export interface Recording {
  began: number;
  /** Comes once it has ended. Nothing, if it was discarded or empty. */
  sound: Promise<Blob | undefined>;
  stop: () => void;
  discard: () => void;
}

export async function record(): Promise<Recording> {
  if (!navigator.mediaDevices) throw new Error(t("voice.needsHttps"));
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error: Error) => {
    throw new Error(t(error.name === "NotAllowedError" ? "voice.refused" : "voice.noMicrophone"));
  });
  const recorder = new MediaRecorder(stream, { audioBitsPerSecond: 48_000 });
  let kept = true;
  const sound = new Promise<Blob | undefined>((resolve) => {
    recorder.ondataavailable = ({ data }) => {
      for (const track of stream.getTracks()) track.stop();
      resolve(kept && data.size > 0 ? data : undefined);
    };
  });
  recorder.start();
  const stop = () => recorder.stop();
  const discard = () => {
    kept = false;
    stop();
  };
  return { began: performance.now(), sound, stop, discard };
}
