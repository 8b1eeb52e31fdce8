// Runs first in every previewed page, and tells the app where the page is and what goes wrong in it.
// The page can send the same messages, so the app trusts none of them.
(() => {
  const script = /** @type {HTMLScriptElement} */ (document.currentScript);
  const root = script.src.replace("/.bulkhead/reporter.js", "");
  // A framework that takes over the document would stumble on it.
  script.remove();

  /** @param {object} message */
  const tell = (message) => top?.postMessage(message, "*");
  /** @param {string} text */
  const report = (text) => tell({ error: text.replaceAll(root, "").slice(0, 2000) });
  const tellPath = () => tell({ path: location.href.slice(root.length) });

  /** @param {unknown} value */
  function describe(value) {
    if (value instanceof Error) return value.stack?.includes(value.message) ? value.stack : `${value}\n${value.stack}`;
    try {
      return typeof value === "object" ? JSON.stringify(value) : String(value);
    } catch {
      return String(value);
    }
  }

  tell({ loaded: true });
  tellPath();
  for (const event of ["popstate", "hashchange"]) addEventListener(event, tellPath);
  Reflect.get(window, "navigation")?.addEventListener("currententrychange", tellPath);

  addEventListener("error", ({ error, message, filename, lineno }) => {
    const [text, file] = [error instanceof Error ? describe(error) : message, filename?.split("#")[0]];
    // A syntax error's stack does not say where it is.
    report(!file || text.includes(file) ? text : `${text} (${file}:${lineno})`);
  });
  addEventListener("unhandledrejection", ({ reason }) => report(`Unhandled rejection: ${describe(reason)}`));
  const logError = console.error;
  console.error = (...values) => {
    report(values.map(describe).join(" "));
    logError(...values);
  };

  /** @param {string} address */
  function reportBlocked(address) {
    const isAbsolutePath = address.startsWith(`${new URL(root).origin}/`);
    report(
      isAbsolutePath
        ? `Blocked ${new URL(address).pathname}: this preview is under a path, so the page must use relative addresses.`
        : `Blocked ${address}: a preview can load only its own files, not other sites or CDNs.`,
    );
  }
  addEventListener("securitypolicyviolation", ({ blockedURI }) => reportBlocked(blockedURI));
  // Otherwise the browser would put an error page in this one's place.
  addEventListener("click", (event) => {
    const link = event.composedPath().find((element) => element instanceof HTMLAnchorElement);
    if (event.defaultPrevented || !link?.protocol.startsWith("http")) return;
    if (link.href.startsWith(`${root}/`)) return link.target === "_blank" && link.removeAttribute("target");
    event.preventDefault();
    reportBlocked(link.href);
  });

  const requests = new PerformanceObserver((list) => {
    for (const { name, responseStatus } of /** @type {PerformanceResourceTiming[]} */ (list.getEntries())) {
      if (responseStatus >= 400) report(`${name} answered with status ${responseStatus}.`);
    }
  });
  for (const type of ["navigation", "resource"]) requests.observe({ type, buffered: true });

  // Vite shows a failed build in an overlay, and logs nothing about it.
  addEventListener("DOMContentLoaded", () => {
    const reportOverlay = () => {
      const overlay = document.querySelector("vite-error-overlay")?.shadowRoot;
      const parts = [...(overlay?.querySelectorAll(".message, .file, .frame") ?? [])];
      if (overlay) report(parts.map((part) => part.textContent?.trim()).join("\n"));
    };
    if (document.body) new MutationObserver(reportOverlay).observe(document.body, { childList: true });
    reportOverlay();
  });

  // Without an origin, even reading these throws, which would leave most pages blank.
  for (const name of origin === "null" ? ["localStorage", "sessionStorage"] : []) {
    /** @type {Record<string, string>} */
    const items = Object.create({
      getItem: (/** @type {string} */ key) => (Object.hasOwn(items, key) ? items[key] : null),
      setItem: (/** @type {string} */ key, /** @type {unknown} */ value) => Reflect.set(items, key, String(value)),
      removeItem: (/** @type {string} */ key) => delete items[key],
      clear: () => Object.keys(items).map((key) => delete items[key]),
      key: (/** @type {number} */ index) => Object.keys(items)[index] ?? null,
      get length() {
        return Object.keys(items).length;
      },
    });
    Object.defineProperty(window, name, { value: items });
  }
})();
