import { Megaphone, X } from "lucide-react";
import { t } from "@/i18n";
import { usePreferences } from "@/lib/preferences";
import { Markdown } from "@/markdown/Markdown";
import { IconButton } from "@/ui/Button";

/** Once dismissed, it stays away in this browser until its words change. */
export default function Announcement({ text }: { text: string }) {
  if (usePreferences((preferences) => preferences.dismissed === text)) return null;
  return (
    <section aria-label={t("shell.announcement")} className="flex shrink-0 gap-2.5 bg-accent-wash py-1.5 pr-3 pl-4">
      <Megaphone className="mt-1.5 text-accent" />
      <div className="max-h-[30dvh] min-w-0 flex-1 self-center overflow-y-auto *:text-base">
        <Markdown text={text} />
      </div>
      <IconButton small icon={X} label={t("ui.dismiss")} onClick={() => usePreferences.setState({ dismissed: text })} />
    </section>
  );
}
