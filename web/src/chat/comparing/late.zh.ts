import type { Translation } from "@/i18n";

export default {
  keep: "保留这条",
  text: "保留其中一条，连同它的文件和模型。直接发送新消息则从第二条继续。",
} satisfies Translation<"comparing">;
