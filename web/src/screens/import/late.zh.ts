import type { Translation } from "@/i18n";

export default {
  heading: "导入你的对话",
  text: "上传导出文件。内容不会重复添加，可以放心再次导入。",
  choose: "选择文件",
  fromChatGpt:
    "在其“设置 → 数据控制”中导出数据，然后直接上传得到的 zip 文件。其中没有项目名称，因此每个项目以它的一个对话命名。",
  fromClaude:
    "在其“设置 → 隐私”中导出数据，然后直接上传得到的 zip 文件（如有多个则逐个上传）。其中包含文件的文本，但没有图片。",
  archiveTooLarge: "压缩包最大为 {{max}}。请分成几个压缩包，每个都包含对话和一部分文件。",
  projects: "新增项目 {{projects}} 个，项目文档 {{documents}} 份。",
  fromOpenWebui: "在其“设置 → 数据”中导出对话。该文件不含上传的文档；运维人员可以通过导入数据目录将它们一并迁入。",
  fromBulkhead: "在对话菜单中将其导出为 JSON。该文件不含工作区。",
  tooLarge: "导出文件不能超过 {{max}}。请让运维人员改为导入 Open WebUI 的数据目录。",
  sending: "正在上传…",
  progress: "正在导入对话：{{done}} / {{total}}",
  added: "已添加 {{chats}}、{{messages}}。",
  chats_other: "{{count}} 个对话",
  messages_other: "{{count}} 条消息",
  known_other: "有 {{count}} 个对话已存在。",
  moreNotes: "另有 {{value}} 条说明",
} satisfies Translation<"import">;
