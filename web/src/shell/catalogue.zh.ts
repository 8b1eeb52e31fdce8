export default import.meta.glob("/src/**/texts.zh.ts", { eager: true, import: "default" });
export { default as sentences } from "@/i18n/server.zh";
