import type { Translation } from "@/i18n";

export default {
  dictate: "语音输入",
  finish: "结束语音输入",
  discard: "丢弃录音",
  transcribing: "正在转写…",
  again: "重新转写录音",
  needsHttps: "浏览器只允许在 HTTPS 下使用麦克风。请联系运维人员配置。",
  refused: "此网站的麦克风权限已被禁止。请在浏览器设置中允许。",
  noMicrophone: "无法打开麦克风。请确认麦克风已连接且未被占用。",
  silence: "没有听到语音。",
  noVoice: "此设备没有适合这条回复的本地语音。请在系统的语音设置中安装。",
  readingFailed: "浏览器无法朗读这条回复。",
  transcript: "{{path}} 的转写文本",
  notTranscribed: "{{path}} 未能转写。{{cause}}",
} satisfies Translation<"voice">;
