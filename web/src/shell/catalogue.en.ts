export default import.meta.glob("/src/**/texts.en.ts", { eager: true, import: "default" });
