import type { Translation } from "@/i18n";

export default {
  title: "设置",
  text: "此项目中新对话的初始设置。它不会让任何人获得其原本没有的模型、工具或服务器。",
  edit: "编辑设置",
  model: "模型",
  effort: "思考强度",
  tools: "工具",
  toolsOff: "已关闭",
  skills: "技能",
  servers: "MCP 服务器",
  own: "由各人自行选择",
  all: "各人可用的全部",
  only: "仅限以下",
  none: "无",
  closed: "{{name}}（你无权使用）",
  moreClosed: "{{count}} 个你无权使用",
  starters: "起始提示词",
  startersText: "在此项目的新对话中显示，也可在输入框中输入 / 选用。",
  noStarters: "还没有起始提示词。",
  everyone: "本站所有人",
  everyoneText: "作为查看者，包括以后加入的人。",
} satisfies Translation<"setup">;
