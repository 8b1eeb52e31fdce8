import { BASE } from "@/lib/address";

const NAME = "bulkhead_sso_problem";

function take() {
  const text = document.cookie.match(`(?:^|; )${NAME}=([^;]+)`)?.[1];
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is missing over plain HTTP
  document.cookie = `${NAME}=; Path=${BASE || "/"}; Max-Age=0`;
  return text ? new Error(decodeURIComponent(text)) : null;
}

/** Why the sign-on that led to this page failed, if it did. */
export let ssoProblem = take();

export function forgetSsoProblem() {
  ssoProblem = null;
}
