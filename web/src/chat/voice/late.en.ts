const texts = {
  dictate: "Dictate",
  finish: "Finish dictating",
  discard: "Discard the recording",
  transcribing: "Transcribing…",
  again: "Transcribe the recording again",
  needsHttps: "Browsers allow the microphone only over HTTPS. Ask the operator to set that up.",
  refused: "The microphone is blocked for this site. Allow it in the browser's settings.",
  noMicrophone: "No microphone could be opened. Check that one is connected and not in use.",
  silence: "No speech was heard.",
  noVoice: "This device has no voice of its own for this reply. Install one in the system's speech settings.",
  readingFailed: "The browser could not read this aloud.",
  transcript: "Transcript of {{path}}",
  notTranscribed: "{{path}} was not transcribed. {{cause}}",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    voice: typeof texts;
  }
}
