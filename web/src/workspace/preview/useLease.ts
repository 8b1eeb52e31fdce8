import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { API_ROOT, type Api, api, ok } from "@/api/client";
import { randomId } from "@/lib/random";

const RENEW_MS = 25_000;

export type Source = Omit<Api["PreviewRequest"], "opaque">;

/** Keeps a preview open for as long as the component is on the page. */
export function useLease(chat: string, source: Source, opaque: boolean) {
  const [viewer] = useState(randomId);
  const address = `${API_ROOT}/chats/${chat}/previews/${viewer}`;
  const lease = useQuery({
    queryKey: ["preview", viewer, source, opaque],
    queryFn: () =>
      ok(
        api.PUT("/chats/{id}/previews/{viewer}", {
          params: { path: { id: chat, viewer } },
          body: { ...source, opaque },
        }),
      ),
    refetchInterval: RENEW_MS,
    refetchIntervalInBackground: true,
    staleTime: 0,
    gcTime: 0,
  });
  useEffect(() => {
    // If this fails, the lease runs out.
    const close = () => void fetch(address, { method: "DELETE", keepalive: true }).catch(() => {});
    addEventListener("pagehide", close);
    return () => {
      removeEventListener("pagehide", close);
      close();
    };
  }, [address]);
  return { lease, frame: `${address}/frame` };
}
