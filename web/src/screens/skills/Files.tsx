import { useMutation, useQuery } from "@tanstack/react-query";
import { FilePlus, Trash2, Upload } from "lucide-react";
import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { ask } from "@/ui/ask";
import { Button, IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Exact } from "@/ui/Exact";
import { Loaded } from "@/ui/Feedback";
import { Rows, Section } from "@/ui/Settings";
import { iconOf } from "@/workspace/kinds";
import { type Picked, pickFiles } from "@/workspace/picked";
import { deleteFile, MANIFEST, saveFile, saveText, textQuery } from "./api";
import { FileDialog } from "./FileDialog";

export function Files({ skill: { id, shipped }, files }: Api["SkillDetail"]) {
  const [open, setOpen] = useState<string>();
  const close = () => setOpen(undefined);
  const exists = (path: string) => files.some((file) => file.path === path);
  const saveAll = async (picked: Picked[]) => {
    for (const { path, file } of picked) await saveFile(id, path, file);
  };
  const upload = useMutation({ mutationFn: saveAll });
  const confirmUpload = (picked: Picked[]) => {
    const names = picked.map(({ path }) => path).filter(exists);
    if (names.length === 0) return upload.mutate(picked);
    const title = t("skills.replaceFiles", { names: names.join(", ") });
    ask({ title, confirm: t("skills.replace"), danger: true, run: () => saveAll(picked) });
  };
  /** A picked file has no folder, so it goes where the skill has the only file of its name. */
  const place = (picked: Picked) => {
    const [only, other] = files.filter(({ path }) => path.endsWith(`/${picked.path}`));
    return only && !other && !exists(picked.path) ? { ...picked, path: only.path } : picked;
  };
  const add = () =>
    ask({
      title: t("skills.newFile"),
      field: { label: t("skills.path"), placeholder: "scripts/check.py" },
      confirm: t("ui.add"),
      run: (path) => setOpen(path.trim().replace(/^(\.?\/)+/, "")),
    });
  const remove = (name: string) =>
    ask({
      title: t("skills.deleteTitle", { name }),
      confirm: t("ui.delete"),
      danger: true,
      run: () => deleteFile(id, name),
    });
  const actions = (
    <div className="flex gap-2">
      <Button
        size="sm"
        icon={Upload}
        busy={upload.isPending}
        onClick={() => pickFiles("files", (picked) => confirmUpload(picked.map(place)))}
      >
        {t("skills.upload")}
      </Button>
      <Button size="sm" icon={FilePlus} onClick={add}>
        {t("skills.newFile")}
      </Button>
    </div>
  );
  return (
    <Section
      title={t("skills.files")}
      description={t(shipped ? "skills.shippedText" : "skills.filesText")}
      action={actions}
    >
      <Rows>
        {files.map(({ path, size }) => {
          const Icon = iconOf(path);
          return (
            <div key={path} className="flex min-h-11 items-center gap-2 pr-2 pl-4">
              <button
                type="button"
                className="flex min-w-0 flex-1 cursor-pointer items-center gap-3 py-2 text-left hover:underline"
                onClick={() => setOpen(path)}
              >
                <Icon className="text-faint" />
                <span className="wrap-anywhere min-w-0">
                  <Exact>{path}</Exact>
                </span>
              </button>
              <span className="text-faint text-sm tabular-nums">{formatBytes(size)}</span>
              <IconButton
                icon={Upload}
                label={t("skills.replaceFile", { path })}
                onClick={() =>
                  pickFiles("files", (picked) => confirmUpload(picked.slice(0, 1).map((it) => ({ ...it, path }))))
                }
              />
              <IconButton
                icon={Trash2}
                label={t("skills.deleteFile", { path })}
                className={path === MANIFEST ? "invisible" : undefined}
                onClick={() => remove(path)}
              />
            </div>
          );
        })}
      </Rows>
      {open && <OpenFile key={open} id={id} path={open} isNew={!exists(open)} onClose={close} />}
    </Section>
  );
}

function OpenFile({ id, path, isNew, onClose }: { id: string; path: string; isNew: boolean; onClose: () => void }) {
  const query = useQuery({ ...textQuery(id, path), enabled: !isNew, initialData: isNew ? { text: "" } : undefined });
  if (query.data) {
    const save = (text: string, opened: string) => saveText(id, path, text, opened);
    return <FileDialog title={path} path={path} text={query.data.text} onSave={save} onClose={onClose} />;
  }
  return (
    query.error && (
      <Dialog title={path} onClose={onClose}>
        <Loaded query={query}>{() => null}</Loaded>
      </Dialog>
    )
  );
}
