export default import.meta.glob("../**/texts.en.ts", { eager: true, import: "default" });
export const sentences = {};
