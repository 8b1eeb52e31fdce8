import { useEffect, useState } from "react";
import type { Api } from "@/api/client";

/** How long a reply has been waiting for its model, in whole seconds as milliseconds; 0 while it is not. */
export function useSilence({ status, parts, created_at }: Api["Message"]) {
  const [silence, setSilence] = useState({ parts, ms: 0 });
  useEffect(() => {
    if (status !== "running" || parts.some((part) => part.type === "tool" && !part.result)) return;
    // After a reload, only a reply that is still empty shows when its silence began.
    const since = parts.length === 0 ? Math.min(created_at, Date.now()) : Date.now();
    const timer = setInterval(() => setSilence({ parts, ms: Math.floor((Date.now() - since) / 1000) * 1000 }), 1000);
    return () => clearInterval(timer);
  }, [status, parts, created_at]);
  return status === "running" && silence.parts === parts ? silence.ms : 0;
}
