import type { Translation } from "@/i18n";

export default {
  cargoIndex: "Cargo 索引",
  goProxy: "Go 模块代理",
  rules: "提供哪些软件包",
  rulesText: "对对话、Python 环境和 MCP 服务器同样有效。",
  denied: "禁止的软件包",
  deniedHint: "每行一个名称，可以用 pip:、npm:、cargo: 或 go: 开头，用 * 结尾。",
  minAge: "版本的最短发布时间",
  days: "天",
  minAgeHint: "0 表示不限。否则，没有发布日期的版本也不会提供。",
  cacheLimit: "缓存上限",
  cacheHint: "缓存当前占用 {{size}}。",
  emptyCache: "清空",
  taken: "软件包记录",
  takenText: "哪个对话获取了哪个软件包，以及未能获取的名称。",
  search: "按名称搜索",
  nothingTaken: "没有软件包",
  inChat: "对话 {{id}}",
  served: "已获取",
  unknown: "索引中没有",
  refused: "已拒绝",
  failed: "失败",
  tied: "绑定到主机的密钥",
  tiedHint:
    "每行一个：变量名、“主机:端口”，以及请求头（默认为 Authorization）。服务器只会得到占位符，只有在该处才会替换为真正的密钥。",
} satisfies Translation<"gateway">;
