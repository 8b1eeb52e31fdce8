export default import.meta.glob("../**/texts.zh.ts", { eager: true, import: "default" });
