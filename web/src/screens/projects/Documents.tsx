import { FileText, Trash2, Upload } from "lucide-react";
import { useState } from "react";
import { api, ok } from "@/api/client";
import { documentUrl, type Project, refreshProjects } from "@/api/projects";
import { fromServer, t } from "@/i18n";
import { formatBytes, formatDay } from "@/i18n/format";
import { freeName } from "@/lib/paths";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Bar, Callout } from "@/ui/Feedback";
import { Row, Rows, Section } from "@/ui/Settings";
import { type Picked, pickFiles } from "@/workspace/picked";
import { uploadTo } from "@/workspace/upload";

interface Pending {
  share: number;
  error?: string;
}

export function useUploads({ id, documents, max_document_bytes }: Project) {
  const [pending, setPending] = useState(new Map<string, Pending>());
  const show = (name: string, state?: Pending) =>
    setPending((before) => {
      const after = new Map(before);
      state ? after.set(name, state) : after.delete(name);
      return after;
    });

  const send = async (name: string, file: File) => {
    show(name, { share: 0 });
    try {
      await uploadTo(
        documentUrl(id, name),
        file,
        () => max_document_bytes,
        (share) => show(name, { share }),
      );
      await refreshProjects();
      show(name);
    } catch (error) {
      show(name, { share: 0, error: (error as Error).message });
    }
  };

  const add = (picked: Picked[]) => {
    // A project has no folders, so files of one name from different folders are numbered.
    const names = new Set<string>();
    const files = picked.map(({ file }) => {
      const name = freeName(file.name, names);
      names.add(name);
      return { name, file };
    });
    const run = () => void Promise.all(files.map(({ name, file }) => send(name, file)));
    const taken = documents.filter(({ name }) => names.has(name)).map(({ name }) => name);
    if (taken.length === 0) return run();
    const text = taken.slice(0, 10).join(", ");
    ask({ title: t("projects.replaceTitle", { count: taken.length }), text, confirm: t("projects.replace"), run });
  };
  return { pending, add, dismiss: (name: string) => show(name) };
}

export function Documents({ project, uploads }: { project: Project; uploads: ReturnType<typeof useUploads> }) {
  const { id, documents, role } = project;
  const askDelete = (name: string) =>
    ask({
      title: t("projects.deleteDocument"),
      text: t("projects.deleteDocumentText", { name }),
      confirm: t("ui.delete"),
      danger: true,
      run: () =>
        ok(api.DELETE("/projects/{id}/documents/{name}", { params: { path: { id, name } } })).finally(refreshProjects),
    });
  const add = role !== "viewer" && (
    <Button icon={Upload} onClick={() => pickFiles("files", uploads.add)}>
      {t("projects.addDocuments")}
    </Button>
  );
  return (
    <Section title={t("projects.documents")} description={t("projects.documentsText")} action={add}>
      {[...uploads.pending].map(([name, { share, error }]) =>
        error ? (
          <Callout
            key={name}
            tone="bad"
            action={
              <Button size="sm" onClick={() => uploads.dismiss(name)}>
                {t("ui.close")}
              </Button>
            }
          >
            <b>{name}</b> {error}
          </Callout>
        ) : (
          <div key={name} className="wrap-anywhere flex flex-col gap-1.5 text-sm text-soft">
            {share < 1 ? name : t("projects.reading", { name })}
            <Bar label={name} share={share} />
          </div>
        ),
      )}
      <Rows>
        {documents.length === 0 && <p className="px-4 py-3 text-faint">{t("projects.noDocuments")}</p>}
        {documents.map(({ name, size, problem, created_at }) => (
          <Row
            key={name}
            leading={<FileText className="text-faint" />}
            title={
              <a href={documentUrl(id, name)} download className="hover:underline">
                {name}
              </a>
            }
            description={
              <>
                {formatBytes(size)} · {formatDay(created_at)}
                {problem && (
                  <p className="text-warn">{t("projects.notSearchable", { problem: fromServer(problem) })}</p>
                )}
              </>
            }
          >
            {role !== "viewer" && (
              <IconButton icon={Trash2} label={t("projects.deleteNamed", { name })} onClick={() => askDelete(name)} />
            )}
          </Row>
        ))}
      </Rows>
    </Section>
  );
}
