import type { Translation } from "@/i18n";

export default {
  title: "模型额度",
  text: "限制某个模型每天或每月的用量。用完后，用户可以改用其他模型。",
  add: "添加额度",
  edit: "编辑额度",
  none: "没有模型设置额度",
  removeTitle: "删除 {{name}} 的额度？",
  model: "模型",
  period: "周期",
  day: "每天",
  month: "每月",
  calls: "{{value}} 次调用",
  tokens: "{{value}} 个 token",
  yours: "额度按 UTC 时间每天或每月重置。",
  used_day: "{{name}}，今天",
  used_month: "{{name}}，本月",
} satisfies Translation<"caps">;
