import { useMutation, useQuery } from "@tanstack/react-query";
import { lazy, type ReactNode } from "react";
import { hasStatus } from "@/api/client";
import { t } from "@/i18n";
import { useShortcut } from "@/lib/keys";
import { parentOf } from "@/lib/paths";
import { svgAddress } from "@/lib/svg";
import { Markdown } from "@/markdown/Markdown";
import { Button } from "@/ui/Button";
import { Callout, Failure, Loaded } from "@/ui/Feedback";
import { saveText, textQuery } from "../api";
import { type Edit, editKey, useEdits } from "../edits";
import type { FileProps } from "../FileView";
import { kindOf } from "../kinds";
import { WorkspaceLinks } from "../WorkspaceImage";

const Editor = lazy(() => import("./Editor"));
const TablePreview = lazy(() => import("./TablePreview"));
const HtmlPreview = lazy(() => import("./HtmlPreview"));

export const hasPreview = (path: string) => ["markdown", "table", "html", "svg"].includes(kindOf(path));

interface TextFileProps extends FileProps {
  editing: boolean;
  /** What to show if it cannot be read as text. */
  otherwise: (cause: string) => ReactNode;
}

const NO_FILE = { text: "", version: "", encoding: "UTF-8" };

export function TextFile({ at, ...file }: TextFileProps) {
  return at ? <Earlier at={at} {...file} /> : <Editable {...file} />;
}

function Earlier({ editing, otherwise, ...file }: TextFileProps) {
  const query = useQuery(textQuery(file.chat, file.path, file.at));
  if (query.error && hasStatus(query.error, 400, 413, 422)) return otherwise(query.error.message);
  return (
    <Loaded query={query}>
      {({ text }) => (editing ? <Editor path={file.path} text={text} /> : <Preview {...file} text={text} />)}
    </Loaded>
  );
}

function Editable({ chat, path, editing, otherwise }: TextFileProps) {
  const key = editKey(chat, path);
  const edit = useEdits((edits) => edits[key]);
  const setEdit = (next?: Edit) => useEdits.setState({ [key]: next });
  const query = useQuery(textQuery(chat, path));

  const save = useMutation({
    mutationFn: (saved: Edit) => saveText(chat, path, saved.content, saved.version || undefined),
    onSuccess: (version, saved) => {
      const content = useEdits.getState()[key]?.content ?? saved.content;
      setEdit(content === saved.content ? undefined : { content, version });
    },
    onError: () => query.refetch(),
    meta: { inline: true },
  });
  useShortcut("s", () => edit && !save.isPending && save.mutate(edit));

  if (!edit && query.error && hasStatus(query.error, 400, 413, 422)) return otherwise(query.error.message);
  const deleted = hasStatus(query.error, 404);
  if (!edit && deleted) return <Failure error={query.error} className="m-3" />;
  return (
    <Loaded query={deleted ? { ...query, data: NO_FILE } : query}>
      {(file) => {
        const content = edit?.content ?? file.text;
        const conflict = edit !== undefined && (deleted || edit.version !== file.version) && !save.isPending;
        const change = (typed: string) =>
          setEdit(
            typed === file.text && !deleted ? undefined : { content: typed, version: edit?.version ?? file.version },
          );
        const choices = edit && (
          <div className="flex gap-2">
            <Button size="sm" onClick={() => setEdit()}>
              {t(deleted ? "workspace.discard" : "workspace.loadTheirs")}
            </Button>
            <Button size="sm" onClick={() => save.mutate({ content, version: file.version })}>
              {t(deleted ? "workspace.saveAgain" : "workspace.keepMine")}
            </Button>
          </div>
        );
        return (
          <>
            {conflict ? (
              <Callout tone="warn" className="m-3" action={choices}>
                {t(deleted ? "workspace.deletedMeanwhile" : "workspace.conflict")}
              </Callout>
            ) : (
              edit && <Failure error={save.error} className="m-3" />
            )}
            {edit && !editing && kindOf(path) === "html" && (
              <Callout className="m-3">{t("preview.showsSaved")}</Callout>
            )}
            {editing ? (
              <Editor path={path} text={content} onChange={change} />
            ) : (
              <Preview chat={chat} path={path} text={content} />
            )}
            {(editing || edit) && (
              <div className="flex h-12 shrink-0 items-center gap-2 border-t pr-3 pl-4">
                <span className="flex-1 text-faint text-xs">
                  {file.encoding} · {t(edit ? "workspace.unsaved" : "ui.saved")}
                </span>
                {edit && !conflict && (
                  <>
                    <Button size="sm" variant="ghost" onClick={() => setEdit()}>
                      {t("workspace.discard")}
                    </Button>
                    <Button size="sm" variant="primary" busy={save.isPending} onClick={() => save.mutate(edit)}>
                      {t("ui.save")}
                    </Button>
                  </>
                )}
              </div>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Preview({ chat, path, at, text }: FileProps & { text: string }) {
  switch (kindOf(path)) {
    case "table":
      return <TablePreview text={text} />;
    case "html":
      return <HtmlPreview chat={chat} path={path} at={at} />;
    case "svg":
      return (
        <div className="flex min-h-0 flex-1 items-center justify-center bg-sunken p-4">
          <img src={svgAddress(text)} alt={path} className="max-h-full rounded-md bg-paper shadow-card" />
        </div>
      );
    default:
      return (
        <div className="min-h-0 flex-1 overflow-y-auto px-6 py-5 -outline-offset-2" tabIndex={0}>
          <WorkspaceLinks chat={chat} folder={parentOf(path)} checkpoint={at}>
            <Markdown text={text} />
          </WorkspaceLinks>
        </div>
      );
  }
}
