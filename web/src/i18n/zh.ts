export default import.meta.glob("../**/texts.zh.ts", { eager: true, import: "default" });
export { default as sentences } from "./server.zh";
