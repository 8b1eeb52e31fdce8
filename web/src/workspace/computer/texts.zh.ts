import type { Translation } from "@/i18n";

export default {
  title: "计算机",
  running_other: "{{count}} 个在运行 · {{memory}}",
  about: "本对话的命令在这里运行。结束它会停止所有进程并清空 /tmp，工作区不受影响。",
  ended: "本对话的计算机已结束。下一条命令会启动一台新的。",
  memory: "内存",
  memoryUsed: "内存已用 {{used}}，共 {{max}}",
  nothing: "后台没有正在运行的进程。",
  python: "Python（含其变量）",
  terminal: "终端",
  since: "{{memory}} · 启动于 {{time}}",
  exited: "已结束，状态码 {{status}}",
  memory_limit: "已结束：内存不足",
  process_limit: "已结束：进程过多",
  quota: "已结束：文件空间不足",
  output: "输出",
  noOutput: "暂无输出。",
  stop: "停止",
  end: "结束计算机",
} satisfies Translation<"computer">;
