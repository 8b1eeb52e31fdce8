import type { Translation } from "@/i18n";

export default {
  title: "从对话或项目添加",
  text: "此对话会得到一份副本。",
  source: "来源",
  chats: "对话",
  projects: "项目",
  find: "查找对话",
  nothing: "这里没有内容。",
  noFiles: "其中没有文件。",
  attach: "添加",
} satisfies Translation<"elsewhere">;
