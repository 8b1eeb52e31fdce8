import type { Translation } from "@/i18n";

export default {
  text: "每个新对话中，模型都会获得这些记忆。模型可以添加和删除记忆；对话读过文件、网页或粘贴的文字之后，会先征求你的同意。",
  use: "使用记忆",
  useText: "同时允许模型搜索你之前的对话。临时对话不使用这两项。",
  notes: "记忆条目",
  note: "记忆",
  add: "添加记忆",
  edit: "编辑记忆",
  example: "我在港务处工作，习惯使用公制单位。",
  none: "还没有记忆。你可以自己添加，或让模型记住某件事。",
  byModel: "由模型写入",
  byYou: "由你写入",
  deleted: "记忆已删除",
  saved: "已记住",
  unsaved: "已不在记忆中",
  removed: "已忘记",
  restored: "已恢复到记忆中",
} satisfies Translation<"memory">;
