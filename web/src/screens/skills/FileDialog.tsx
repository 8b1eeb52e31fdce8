import { useMutation } from "@tanstack/react-query";
import { lazy, useState } from "react";
import { t } from "@/i18n";
import { useShortcut } from "@/lib/keys";
import { ask } from "@/ui/ask";
import { Boundary } from "@/ui/Boundary";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Failure } from "@/ui/Feedback";

const Editor = lazy(() => import("@/workspace/preview/Editor"));

interface FileDialogProps {
  title: string;
  path: string;
  text: string;
  /** The dialog stays, showing the cause, if this fails. */
  onSave: (text: string, opened: string) => Promise<unknown>;
  onClose: () => void;
}

export function FileDialog({ title, path, text, onSave, onClose }: FileDialogProps) {
  const [opened] = useState(text);
  const [typed, setTyped] = useState(text);
  const save = useMutation({ mutationFn: () => onSave(typed, opened), onSuccess: onClose, meta: { inline: true } });
  useShortcut("s", () => save.isPending || save.mutate());
  const leave = () =>
    typed === opened
      ? onClose()
      : ask({ title: t("skills.discardTitle"), confirm: t("workspace.discard"), danger: true, run: onClose });
  return (
    <Dialog sticky width="lg" title={title} onClose={leave}>
      <div className="flex flex-col gap-3">
        <div className="flex h-[55dvh] flex-col overflow-hidden rounded-xl border">
          <Boundary>
            <Editor path={path} text={typed} onChange={setTyped} />
          </Boundary>
        </div>
        <Failure error={save.error} />
        <DialogActions>
          <Button onClick={leave}>{t("ui.cancel")}</Button>
          <Button variant="primary" busy={save.isPending} onClick={() => save.mutate()}>
            {t("ui.save")}
          </Button>
        </DialogActions>
      </div>
    </Dialog>
  );
}
