import { fileURLToPath } from "node:url";
import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

const panel = process.env.BULKHEAD_URL ?? "http://127.0.0.1:3000";

/** KaTeX lists each font in three formats; every supported browser reads the first. */
const woff2Only: Plugin = {
  name: "woff2-only",
  enforce: "pre",
  transform: {
    filter: { id: /katex.*\.css$/ },
    handler: (css) => css.replace(/,\s*url\([^)]+\.(woff|ttf)\)\s*format\([^)]+\)/g, ""),
  },
};

export default defineConfig({
  plugins: [woff2Only, react(), tailwind()],
  resolve: { alias: { "@": fileURLToPath(new URL("src", import.meta.url)) } },
  publicDir: false,
  build: {
    emptyOutDir: true,
    // The panel's CSP admits no font from a data: address.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 800,
  },
  // So that one build serves any sub-path. The panel puts that before the addresses in the page itself.
  experimental: { renderBuiltUrl: (file, { hostType }) => (hostType === "html" ? `/${file}` : { relative: true }) },
  worker: { format: "es" },
  server: {
    fs: { allow: [".", "../panel/src/http/codes"] },
    proxy: { "/api": { target: panel, changeOrigin: true, ws: true, headers: { origin: panel } } },
  },
});
