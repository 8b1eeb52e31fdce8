import { navigate as navigateTo } from "wouter/use-browser-location";

/** The path of `public_url`, such as `/chat`, or nothing. Every built script lies in `assets` beneath it. */
export const BASE = new URL(import.meta.url).pathname.match(/^(.*)\/assets\/[^/]+$/)?.[1] ?? "";

// These take paths as the router has them, without the base.

export const navigate: typeof navigateTo = (path, options) => navigateTo(BASE + path, options);
export const fullAddress = (path: string) => location.origin + BASE + path;
export const isAt = (path: string) => (location.pathname.slice(BASE.length) || "/") === path;

const DEEP_LINK = "bulkhead.deepLink";

/** Call before leaving for a sign-on provider, which sends the browser back to the first page. */
export function keepDeepLink() {
  if (!isAt("/login")) sessionStorage.setItem(DEEP_LINK, location.href);
}

export function resumeDeepLink() {
  const address = sessionStorage.getItem(DEEP_LINK);
  sessionStorage.removeItem(DEEP_LINK);
  if (address && isAt("/")) history.replaceState(null, "", address);
}
