import {
  File,
  FileArchive,
  FileCode,
  FileImage,
  FileSpreadsheet,
  FileText,
  FileVolume,
  type LucideIcon,
} from "lucide-react";
import { extensionOf } from "@/lib/paths";

const extensions = {
  image: "png jpg jpeg gif webp avif bmp ico",
  svg: "svg",
  audio: "mp3 m4a wav ogg oga opus flac aac",
  pdf: "pdf",
  markdown: "md markdown",
  table: "csv tsv",
  html: "html htm",
  archive: "zip gz tgz tar bz2 xz 7z zst",
  sheet: "xlsx xlsm xlsb xls ods",
  document: "docx docm doc odt rtf pptx ppt odp epub eml msg ipynb",
  code: "py js mjs cjs ts tsx jsx json sh bash sql rs go c h cpp hpp java kt rb php css xml yaml yml toml ini r lua",
  text: "txt log rst",
};

export type Kind = keyof typeof extensions | "unknown";

const kinds = new Map(
  Object.entries(extensions).flatMap(([kind, list]) => list.split(" ").map((name) => [name, kind as Kind])),
);

export const kindOf = (path: string): Kind => kinds.get(extensionOf(path)) ?? "unknown";

const icons: Record<Kind, LucideIcon> = {
  image: FileImage,
  svg: FileImage,
  audio: FileVolume,
  pdf: FileText,
  markdown: FileText,
  table: FileSpreadsheet,
  html: FileCode,
  archive: FileArchive,
  sheet: FileSpreadsheet,
  document: FileText,
  code: FileCode,
  text: FileText,
  unknown: File,
};

export const iconOf = (path: string) => icons[kindOf(path)];
