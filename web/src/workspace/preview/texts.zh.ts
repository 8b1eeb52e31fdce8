import type { Translation } from "@/i18n";

export default {
  port: "端口 {{port}}",
  openPort: "预览端口 {{port}}",
  notListening: "端口 {{port}} 上没有程序在监听",
  notListeningText: "服务器重新启动后，预览会自动恢复。可以在终端里启动它，或让模型来启动。",
  address: "预览中的地址",
  reload: "重新加载",
  showsSaved: "预览显示的是最近一次保存的内容。",
  opaque: "此预览没有独立站点：绝对路径和 Cookie 不可用，存储在重新加载后清空。运维人员可以设置 preview_domain。",
  unreachable: "预览未能加载，可能被代理或浏览器扩展拦截了。",
  askTitle: "显示本对话的页面？",
  askText:
    "页面无法使用你的账号，也无法加载其他网站，但此浏览器无法阻止它向外泄露工作区的内容。Chrome 152 及更高版本可以阻止。",
  showAnyway: "仍然显示",
  errors: "页面中的错误",
  errorsIn: "{{page}} 中的错误",
  errorCount_other: "{{count}} 个错误",
  send: "发送给模型",
  sent: "已发送给模型",
  dismiss: "忽略这些错误",
  fixThese: "预览中出现了错误，请修复。",
} satisfies Translation<"preview">;
