import type { Translation } from "@/i18n";

export default {
  copyCode: "复制代码",
  copySource: "复制源码",
  copyTable: "复制表格",
  details: "详情",
  zoomIn: "放大",
  zoomOut: "缩小",
  image: "图片",
  remoteImage: "未加载外部图片：",
  diagram: "图表",
  badDiagram: "无法绘制此图表：{{cause}}",
  done: "已完成",
  toDo: "待办",
} satisfies Translation<"markdown">;
