import { FileText, Folder, FolderUp, Trash2, Upload } from "lucide-react";
import { type Api, api, ok } from "@/api/client";
import { documentUrl, type Project, refreshProjects } from "@/api/projects";
import { fromServer, t } from "@/i18n";
import { formatBytes, formatDay } from "@/i18n/format";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Bar, Callout } from "@/ui/Feedback";
import { Fold } from "@/ui/Fold";
import { Row, Rows, Section } from "@/ui/Settings";
import { pickFiles } from "@/workspace/picked";
import type { useUploads } from "./uploads";

const MAX_NOTES = 10;

type Uploads = ReturnType<typeof useUploads>;

export function Documents({ project, uploads }: { project: Project; uploads: Uploads }) {
  const add = project.role !== "viewer" && (
    <div className="flex items-center gap-1">
      <IconButton icon={FolderUp} label={t("projects.addFolder")} onClick={() => pickFiles("folder", uploads.add)} />
      <Button icon={Upload} onClick={() => pickFiles("files", uploads.add)}>
        {t("projects.addDocuments")}
      </Button>
    </div>
  );
  return (
    <Section title={t("projects.documents")} description={t("projects.documentsText")} action={add}>
      <Uploading uploads={uploads} />
      {project.indexing && <Indexing {...project.indexing} />}
      <Rows>
        {project.documents.length === 0 && <p className="px-4 py-3 text-faint">{t("projects.noDocuments")}</p>}
        <Contents project={project} prefix="" documents={project.documents} />
      </Rows>
    </Section>
  );
}

function Uploading({ uploads: { batch, notes, dismiss } }: { uploads: Uploads }) {
  const close = (
    <Button size="sm" onClick={dismiss}>
      {t("ui.close")}
    </Button>
  );
  return (
    <>
      {notes.length > 0 && (
        <Callout tone={notes.some(({ failed }) => failed) ? "bad" : "warn"} action={close}>
          {notes.slice(0, MAX_NOTES).map(({ name, text }) => (
            <p key={name}>
              <b>{name}</b> {text}
            </p>
          ))}
          {notes.length > MAX_NOTES && t("projects.moreNotes", { more: notes.length - MAX_NOTES })}
        </Callout>
      )}
      {batch && (
        <div className="wrap-anywhere flex flex-col gap-1.5 text-sm text-soft">
          {batch.total > 1 && `${batch.sent + 1}/${batch.total} · `}
          {batch.share < 1 ? batch.name : t("projects.reading", { name: batch.name })}
          <Bar label={batch.name} share={(batch.sent + batch.share) / batch.total} />
        </div>
      )}
    </>
  );
}

function Indexing({ model, done, total, problem }: Api["IndexProgress"]) {
  if (total === 0) return null;
  if (done === total) return <p className="text-faint text-sm">{t("projects.indexed", { model })}</p>;
  const label = t("projects.indexing", { done, total });
  return (
    <div className="wrap-anywhere flex flex-col gap-1.5 text-sm text-soft">
      {label}
      <Bar label={label} share={done / total} warn={!!problem} />
      {problem && <p className="text-warn">{t("projects.indexingFailed", { problem: fromServer(problem) })}</p>}
    </div>
  );
}

interface ContentsProps {
  project: Project;
  /** The folder's path with a slash after it. */
  prefix: string;
  documents: Project["documents"];
}

function Contents({ project, prefix, documents }: ContentsProps) {
  const folders = new Map<string, Project["documents"]>();
  for (const document of documents) {
    const folder = /^[^/]*(?=\/)/.exec(document.name.slice(prefix.length))?.[0] ?? "";
    folders.set(folder, [...(folders.get(folder) ?? []), document]);
  }
  const files = folders.get("") ?? [];
  folders.delete("");
  return (
    <>
      {[...folders].map(([folder, inside]) => (
        <div key={folder} className="relative">
          <Fold
            className="w-full gap-3! py-4 pr-14 pl-4"
            summary={
              <>
                <Folder className="text-faint" />
                <span className="wrap-anywhere font-medium">{folder}</span>
                <span className="shrink-0 text-faint text-sm">{t("projects.inFolder", { count: inside.length })}</span>
              </>
            }
          >
            <div className="ml-4 divide-y border-t">
              <Contents project={project} prefix={`${prefix}${folder}/`} documents={inside} />
            </div>
          </Fold>
          <div className="absolute top-2.5 right-4">
            <Delete project={project} name={prefix + folder} count={inside.length} />
          </div>
        </div>
      ))}
      {files.map(({ name, size, problem, reading, created_at }) => (
        <Row
          key={name}
          leading={<FileText className="text-faint" />}
          title={
            <a href={documentUrl(project.id, name)} download className="hover:underline">
              {name.slice(prefix.length)}
            </a>
          }
          description={
            <>
              {formatBytes(size)} · {formatDay(created_at)}
              {problem && reading && <p>{fromServer(problem)}</p>}
              {problem && !reading && (
                <p className="text-warn">{t("projects.notSearchable", { problem: fromServer(problem) })}</p>
              )}
            </>
          }
        >
          <Delete project={project} name={name} />
        </Row>
      ))}
    </>
  );
}

/** With `count`, for a folder of that many documents. */
function Delete({ project: { id, role }, name, count }: { project: Project; name: string; count?: number }) {
  const confirm = () =>
    ask({
      title: t(count ? "projects.deleteFolder" : "projects.deleteDocument"),
      text: count ? t("projects.deleteFolderText", { name, count }) : t("projects.deleteDocumentText", { name }),
      confirm: t("ui.delete"),
      danger: true,
      run: () =>
        ok(api.DELETE("/projects/{id}/documents/{name}", { params: { path: { id, name } } })).finally(refreshProjects),
    });
  return (
    role !== "viewer" && <IconButton icon={Trash2} label={t("projects.deleteNamed", { name })} onClick={confirm} />
  );
}
