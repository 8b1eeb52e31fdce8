import type { Translation } from "@/i18n";

export default {
  text: "文本",
  pages: "页面",
  sheet: "工作表",
  empty: "这里没有内容。",
  cutText: "这里只显示开头部分，其余内容请下载文件查看。",
  cutSheet: "仅显示前 500 行和 100 列。",
} satisfies Translation<"documents">;
