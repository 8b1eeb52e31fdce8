import { t } from "@/i18n";
import { Button, CopyButton } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";

export function Copyable({ text }: { text: string }) {
  return (
    <div className="flex items-start gap-2 rounded-lg border bg-sunken py-1.5 pr-1.5 pl-3">
      <code className="wrap-anywhere min-w-0 flex-1 select-all whitespace-pre-wrap py-1 font-mono text-sm">{text}</code>
      <CopyButton text={text} />
    </div>
  );
}

/** Something that the server will not show again. */
export interface Once {
  title: string;
  text: string;
  value: string;
}

export function ShownOnce({ title, text, value, onClose }: Once & { onClose: () => void }) {
  return (
    <Dialog sticky title={title} description={text} onClose={onClose}>
      <div className="flex flex-col gap-4">
        <Copyable text={value} />
        <DialogActions>
          <Button variant="primary" onClick={onClose}>
            {t("accounts.done")}
          </Button>
        </DialogActions>
      </div>
    </Dialog>
  );
}
