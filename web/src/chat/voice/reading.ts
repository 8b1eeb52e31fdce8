import "./texts";
import { t } from "@/i18n";
import { spoken, voiceFor } from "./speech";

const VOICES_WAIT_MS = 1500;

/** Ends what is being read, since a browser has one voice for all. */
let stopReading = () => {};

/** Chrome begins to look for them when it is first asked. */
async function loadedVoices() {
  if (speechSynthesis.getVoices().length === 0) {
    await new Promise((resolve) => {
      speechSynthesis.addEventListener("voiceschanged", resolve, { once: true });
      setTimeout(resolve, VOICES_WAIT_MS);
    });
  }
  return speechSynthesis.getVoices();
}

/** Resolves at its end, when it is stopped, or when another reply is read. */
export async function read(markdown: string, stopped: AbortSignal): Promise<void> {
  const voices = await loadedVoices();
  if (stopped.aborted) return;
  const utterances = spoken(markdown).map((piece) => {
    const voice = voiceFor(piece, voices, navigator.languages);
    if (!voice) throw new Error(t("voice.noVoice"));
    return Object.assign(new SpeechSynthesisUtterance(piece), { voice, lang: voice.lang });
  });
  stopReading();
  return new Promise((resolve, reject) => {
    const stop = () => {
      if (stopReading !== stop) return;
      stopReading = () => {};
      resolve();
      speechSynthesis.cancel();
    };
    stopReading = stop;
    stopped.onabort = stop;
    for (const utterance of utterances) {
      if (utterance === utterances.at(-1)) utterance.onend = stop;
      utterance.onerror = ({ error }) => {
        if (error !== "canceled" && error !== "interrupted") reject(new Error(t("voice.readingFailed")));
        stop();
      };
      speechSynthesis.speak(utterance);
    }
    if (utterances.length === 0) stop();
  });
}
