/** All of a browser's tabs share one login, so each must notice when another ends or replaces it. */

import { QueryObserver } from "@tanstack/react-query";
import { api, queries } from "./client";
import { sessionQuery } from "./session";

/** Whose chats, drafts and unsaved edits this page holds in memory. */
let owner: string | undefined;

export const isSomeoneElse = (user: { id: string }) => owner !== undefined && owner !== user.id;

/** With these, the server refuses a request that would act in another's account. */
export const ownerHeaders = (): Record<string, string> => (owner ? { "bulkhead-user": owner } : {});

export function followLogin() {
  const channel = new BroadcastChannel("bulkhead.login");
  let known: string | null | undefined;
  new QueryObserver(queries, sessionQuery).subscribe(({ data }) => {
    const user = data && (data.user?.id ?? null);
    if (user === known) return;
    known = user;
    owner ??= user ?? undefined;
    channel.postMessage(user);
    // A fresh page holds nothing of the account before.
    if (data?.user && isSomeoneElse(data.user)) location.reload();
  });
  channel.onmessage = ({ data: user }) => user === known || queries.invalidateQueries(sessionQuery);
  addEventListener("pageshow", ({ persisted }) => persisted && queries.resetQueries(sessionQuery));
  api.use({
    onRequest({ request, schemaPath }) {
      // That route is how the page learns who is logged in now.
      if (schemaPath === "/session") return;
      for (const [name, value] of Object.entries(ownerHeaders())) request.headers.set(name, value);
    },
  });
}
