import type { Translation } from "@/i18n";

export default {
  title: "终端",
  input: "终端输入",
  note: "这是本对话的计算机。你输入的内容会记入审计日志，对文件的改动可以在历史记录中撤销。模型的命令运行期间所做的修改会并入该步骤。",
  exited: "Shell 已结束。",
  replaced: "此终端已在另一个标签页中打开。",
  lost: "连接已断开，Shell 可能仍在运行。",
  unreachable: "终端无法连接。如果 Bulkhead 位于代理之后，代理必须支持 WebSocket。",
  startAgain: "重新启动",
  reconnect: "重新连接",
} satisfies Translation<"terminal">;
