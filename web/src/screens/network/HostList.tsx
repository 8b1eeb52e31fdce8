import { t } from "@/i18n";
import { TextArea } from "@/ui/Field";

/** A form field named `hosts`. */
export function HostList({ label, hint, saved }: { label: string; hint?: string; saved: string[] }) {
  return (
    <TextArea
      key={saved.join()}
      mono
      name="hosts"
      rows={3}
      label={label}
      hint={hint ?? t("network.hostsHint")}
      placeholder="example.com:443"
      spellCheck={false}
      defaultValue={saved.join("\n")}
    />
  );
}
