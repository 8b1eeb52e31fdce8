import { CircleStop, Volume2 } from "lucide-react";
import { useEffect, useState } from "react";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { toastError } from "@/ui/Toasts";

const load = () => import("./reading");

export function ReadAloud({ text }: { text: string }) {
  const [reading, setReading] = useState(false);
  useEffect(() => {
    if (!reading) return;
    const stop = new AbortController();
    load()
      .then(({ read }) => read(text, stop.signal))
      .catch(toastError)
      .then(() => stop.signal.aborted || setReading(false));
    return () => stop.abort();
  }, [reading, text]);
  return (
    window.speechSynthesis && (
      <IconButton
        small
        icon={reading ? CircleStop : Volume2}
        label={t(reading ? "chat.stopReading" : "chat.readAloud")}
        onClick={() => setReading(!reading)}
      />
    )
  );
}
