import type { Translation } from "@/i18n";

export default {
  title: "已保存的提示词",
  text: "在消息开头输入 / 即可选用。",
  none: "还没有保存提示词。",
  ofProject: "来自项目",
  manage: "保存一条提示词，即可在这里使用",
  add: "添加提示词",
  edit: "编辑提示词",
  name: "名称",
  prompt: "提示词",
  blanks: "写成 {{example}} 即可留出每次填写的空位。",
  example: "主题",
  insert: "插入",
  editNamed: "编辑 {{name}}",
  deleteNamed: "删除 {{name}}",
  deleteTitle: "删除这条提示词？",
} satisfies Translation<"prompts">;
