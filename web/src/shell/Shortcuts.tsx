import { type TextKey, t } from "@/i18n";
import { modifier } from "@/lib/keys";
import { Dialog } from "@/ui/Dialog";

const shortcuts: [TextKey, string[]][] = [
  ["shell.search", [modifier, "K"]],
  ["shell.newChat", [modifier, "Shift", "O"]],
  ["shell.sidebar", [modifier, "B"]],
  ["workspace.title", [modifier, "Shift", "E"]],
  ["shell.newLine", ["Shift", "Enter"]],
  ["composer.stop", ["Esc"]],
  ["chat.allowOnce", [modifier, "Enter"]],
  ["chat.allowInChat", [modifier, "Shift", "Enter"]],
  ["chat.deny", [modifier, "."]],
  ["shell.saveFile", [modifier, "S"]],
  ["shell.shortcuts", [modifier, "/"]],
];

export default function Shortcuts({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title={t("shell.shortcuts")} onClose={onClose}>
      <dl className="flex flex-col gap-2.5">
        {shortcuts.map(([name, keys]) => (
          <div key={name} className="flex items-center justify-between">
            <dt className="text-soft">{t(name)}</dt>
            <dd className="flex gap-1">
              {keys.map((key) => (
                <kbd
                  key={key}
                  className="min-w-6 rounded-md border bg-sunken px-1.5 py-0.5 text-center font-sans text-xs"
                >
                  {key}
                </kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
