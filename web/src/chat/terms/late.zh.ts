import type { Translation } from "@/i18n";

export default {
  ask_packages: "本对话需要软件包，是否允许？",
  ask_git_fetch: "使用你的令牌读取此仓库？",
  ask_git_push: "推送到此仓库？",
  first: "第一个",
  fromIndexes: "来源",
  repository: "仓库",
  branches: "分支",
  created: "{{name}}：新建，位于 {{to}}",
  moved: "{{name}}：{{from}} → {{to}}",
  deleted: "将删除的分支",
  noNetworkBut: "仅可联网{{open}}",
  packages: "获取软件包",
  fetching: "拉取 {{scope}}",
  withTokens: "将使用已保存的令牌，因此能在这些主机上执行该令牌允许的一切操作",
} satisfies Translation<"terms">;
