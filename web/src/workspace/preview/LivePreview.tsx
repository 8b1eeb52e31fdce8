import { RotateCw } from "lucide-react";
import { useState } from "react";
import { hasStatus } from "@/api/client";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { Failure, Loaded } from "@/ui/Feedback";
import { Form } from "@/ui/Field";
import { Frame, type Report } from "./Frame";
import { MAX_ERROR_CHARACTERS, MAX_ERRORS, PageErrors } from "./PageErrors";
import { type Source, useLease } from "./useLease";

const MAX_PATH_CHARACTERS = 1000;

interface LivePreviewProps {
  chat: string;
  source: Source;
  /** The page loads anew when this changes. */
  version?: unknown;
}

/** A page of the workspace, or whatever listens on a port of the chat's computer. */
export default function LivePreview({ chat, source, version }: LivePreviewProps) {
  const [opaque, setOpaque] = useState(false);
  const [unreachable, setUnreachable] = useState(false);
  const [path, setPath] = useState(`/${(source.page ?? "").split("/").map(encodeURIComponent).join("/")}`);
  const [loads, setLoads] = useState(0);
  const [errors, setErrors] = useState<string[]>([]);
  const { lease, frame } = useLease(chat, source, opaque);

  const hear = ({ loaded, path, error }: Report) => {
    if (loaded) setErrors((known) => (known.length > 0 ? [] : known));
    if (typeof path === "string" && path.startsWith("/")) setPath(path.slice(0, MAX_PATH_CHARACTERS));
    if (typeof error !== "string") return;
    const text = error.slice(0, MAX_ERROR_CHARACTERS);
    setErrors((known) => (known.length >= MAX_ERRORS || known.includes(text) ? known : [...known, text]));
  };
  const go = async (to: string) => {
    // The panel may have restarted since the last renewal.
    await lease.refetch();
    setPath(to.startsWith("/") ? to : `/${to}`);
    setErrors([]);
    setUnreachable(false);
    setLoads((count) => count + 1);
  };

  if (hasStatus(lease.error, 401, 403, 404)) return <Failure error={lease.error} className="m-3" />;
  return (
    <Loaded query={lease}>
      {({ root, opaque }) => (
        <>
          <Form
            onSubmit={(field) => go(field("path"))}
            className="shrink-0 flex-row! items-center gap-1! border-b px-3 py-1.5"
          >
            <IconButton small icon={RotateCw} label={t("preview.reload")} onClick={() => go(path)} />
            <input
              key={path}
              name="path"
              aria-label={t("preview.address")}
              defaultValue={path}
              spellCheck={false}
              autoCapitalize="none"
              className="h-7 min-w-0 flex-1 rounded-md bg-hover px-2 font-mono pointer-coarse:text-[1rem] text-soft text-xs"
            />
          </Form>
          {unreachable ? (
            <Failure error={new Error(t("preview.unreachable"))} retry={() => go(path)} className="m-3" />
          ) : (
            <Frame
              key={`${root} ${loads} ${version}`}
              chat={chat}
              title={source.page ?? t("preview.port", { port: String(source.port) })}
              frame={frame}
              address={root + path}
              onReport={hear}
              onUnreachable={() => (opaque ? setUnreachable(true) : setOpaque(true))}
            />
          )}
          {errors.length > 0 && (
            <PageErrors
              chat={chat}
              page={source.port ? `localhost:${source.port}${path}` : path.slice(1)}
              errors={errors}
              onDone={(seen) => setErrors((known) => known.filter((error) => !seen.includes(error)))}
            />
          )}
          {opaque && <p className="shrink-0 border-t px-4 py-2 text-faint text-xs">{t("preview.opaque")}</p>}
        </>
      )}
    </Loaded>
  );
}
