export default import.meta.glob("/src/**/texts.zh.ts", { eager: true, import: "default" });
