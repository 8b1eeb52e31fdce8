import { ApiError, queries } from "@/api/client";
import { ownerHeaders } from "@/api/tabs";
import { explained } from "@/api/waiting";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { loadServerTexts } from "@/i18n/server";
import { fileUrl, refreshFiles, stateQuery } from "./api";

let unfinished = 0;
let queue: Promise<unknown> = Promise.resolve();

addEventListener("beforeunload", (event) => unfinished > 0 && event.preventDefault());

type Progress = (share: number) => void;

/** Uploads of one `batch` are one step in the history. */
export function upload(chat: string, batch: string, path: string, file: File, progress: Progress, signal: AbortSignal) {
  const maxBytes = async () => (await queries.ensureQueryData(stateQuery(chat))).quota.max_file_bytes;
  const done = uploadTo(`${fileUrl(chat, path)}?batch=${batch}`, file, maxBytes, progress, signal, chat);
  queue.then(() => setTimeout(() => unfinished === 0 && refreshFiles(chat)));
  return done;
}

/** Uploads go one at a time, which leaves the browser's few connections for everything else. */
export function uploadTo(
  url: string,
  file: File,
  maxBytes: () => number | Promise<number>,
  progress: Progress,
  signal?: AbortSignal,
  chat?: string,
) {
  unfinished += 1;
  const done = queue.then(async () => {
    // A server that refuses a body halfway looks like a broken connection to a browser, so look first.
    const max = await maxBytes();
    if (file.size > max) {
      throw new Error(t("workspace.tooLarge", { size: formatBytes(file.size), max: formatBytes(max) }));
    }
    signal?.throwIfAborted();
    return explained(put(url, file, progress, signal), chat);
  });
  queue = done
    .catch(() => {})
    .then(() => {
      unfinished -= 1;
    });
  return done;
}

// fetch cannot report how much of a body has been sent.
function put(url: string, file: File, progress: Progress, signal?: AbortSignal) {
  return new Promise<unknown>((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", url);
    for (const [name, value] of Object.entries(ownerHeaders())) request.setRequestHeader(name, value);
    request.responseType = "json";
    request.upload.onprogress = (event) => progress(event.loaded / (event.total || 1));
    request.onloadend = () =>
      request.status >= 200 && request.status < 300
        ? resolve(request.response)
        : loadServerTexts().then(() => reject(new ApiError(request.status, request.response)));
    signal?.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
