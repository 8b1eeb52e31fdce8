import type { Translation } from "@/i18n";

export default {
  loginTitle: "登录 Bulkhead",
  logIn: "登录",
  username: "用户名",
  password: "密码",
  passwordHint: "至少 8 个字符。",
  account: "账号",
  accountTitle: "欢迎使用 Bulkhead",
  accountText: "先创建第一个账号。它是管理员，之后可以添加其他用户。",
  link: "初始化链接",
  linkHint: "服务器启动时已将其打印在终端中。",
  createAccount: "创建账号",
  model: "模型",
  modelTitle: "连接模型",
  modelText: "选择模型在哪里运行，之后随时可以添加更多。",
  later: "稍后再说",
  sandbox: "沙箱",
  sandboxTitle: "决定模型可以做什么",
  sandboxText: "命令运行时没有网络，只能看到所在对话的文件，并且可以撤销。Bulkhead 刚刚在本机实测过这些防护。",
  finish: "开始对话",
} satisfies Translation<"auth">;
