import "./texts";
import { useMutation, useQuery } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { useEffect } from "react";
import { api, ok, rawBody, refresh } from "@/api/client";
import { refreshChats } from "@/chat/api";
import { fromServer, t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { RetentionNotice } from "@/screens/site/RetentionNotice";
import { Button } from "@/ui/Button";
import { Bar, Callout, Failure } from "@/ui/Feedback";
import { Row, Rows, Section } from "@/ui/Settings";
import { pickFiles } from "@/workspace/picked";

/** The server's limits. Its refusal of a body halfway looks like a broken connection to a browser. */
const MAX_BYTES = 200 * 2 ** 20;
const MAX_ARCHIVE_BYTES = 2 ** 30;
const POLL_MS = 400;

async function upload(file: File) {
  const isZip = (await file.slice(0, 2).text()) === "PK";
  const max = isZip ? MAX_ARCHIVE_BYTES : MAX_BYTES;
  if (file.size > max)
    throw new Error(t(isZip ? "import.archiveTooLarge" : "import.tooLarge", { max: formatBytes(max) }));
  return ok(api.POST("/me/import", rawBody(file)));
}

function Progress({ done = 0, total = 0 }: { done?: number; total?: number }) {
  const label = total > 0 ? t("import.progress", { done, total }) : t("import.sending");
  return (
    <div className="space-y-2">
      <p className="text-sm text-soft tabular-nums">{label}</p>
      <Bar label={label} share={total > 0 ? done / total : 0} />
    </div>
  );
}

export default function ImportChats() {
  const sending = useMutation({ mutationFn: upload, meta: { inline: true } });
  // The server keeps the latest import's state, so that a reload loses nothing.
  const { data: kept } = useQuery({
    queryKey: ["me", "import"],
    queryFn: () => ok(api.GET("/me/import")),
    refetchInterval: ({ state }) => (sending.isPending || state.data?.running ? POLL_MS : false),
    gcTime: 0,
  });
  const running = sending.isIdle ? !!kept?.running : sending.isPending;
  const report = sending.isIdle ? kept?.report : sending.data;
  const error = sending.isIdle && kept?.failure ? new Error(fromServer(kept.failure)) : sending.error;
  useEffect(() => () => void (running && Promise.all([refreshChats(), refresh("projects")])), [running]);
  const pick = () => pickFiles("file", ([picked]) => picked && sending.mutate(picked.file));
  const choose = (
    <Button variant="primary" icon={Upload} busy={running} onClick={pick}>
      {t("import.choose")}
    </Button>
  );
  return (
    <Section title={t("import.heading")} description={t("import.text")} action={choose}>
      <RetentionNotice />
      <Failure error={error} />
      {running && <Progress done={kept?.done} total={kept?.total} />}
      {report && (
        <Callout tone={report.notes.length > 0 ? "warn" : "good"}>
          <p className="font-medium">
            {t("import.added", {
              chats: t("import.chats", { count: report.chats }),
              messages: t("import.messages", { count: report.messages }),
            })}
          </p>
          {report.projects + report.documents > 0 && (
            <p>{t("import.projects", { projects: report.projects, documents: report.documents })}</p>
          )}
          {report.chats_known > 0 && <p>{t("import.known", { count: report.chats_known })}</p>}
          {report.notes.map((note, index) => (
            <p key={index} className="mt-1 text-sm text-soft">
              {fromServer(note)}
            </p>
          ))}
          {report.more_notes > 0 && <p>{t("import.moreNotes", { value: report.more_notes })}</p>}
        </Callout>
      )}
      <Rows>
        <Row title="ChatGPT" description={t("import.fromChatGpt")} />
        <Row title="Claude" description={t("import.fromClaude")} />
        <Row title="Open WebUI" description={t("import.fromOpenWebui")} />
        <Row title="Bulkhead" description={t("import.fromBulkhead")} />
      </Rows>
    </Section>
  );
}
