import { type LucideIcon, PanelLeft } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { t } from "@/i18n";
import { usePreferences, useWide } from "@/lib/preferences";
import { IconButton } from "./Button";
import { useShell } from "./shell";

export function toggleSidebar(wide: boolean) {
  if (wide) usePreferences.setState(({ sidebar }) => ({ sidebar: !sidebar }));
  else useShell.setState(({ drawer }) => ({ drawer: !drawer }));
}

interface TopBarProps {
  title?: string;
  /** The page shows the title itself. */
  quiet?: boolean;
  icon?: LucideIcon;
  children?: ReactNode;
}

/** The top of every page. Its title is also the tab's. */
export function TopBar({ title, quiet, icon: Icon, children }: TopBarProps) {
  const wide = useWide();
  const docked = usePreferences((preferences) => preferences.sidebar);
  useEffect(() => useShell.setState({ title }), [title]);
  return (
    <div className="flex h-13 shrink-0 items-center gap-1 px-2 sm:px-3">
      {!(wide && docked) && (
        <IconButton icon={PanelLeft} label={t("shell.showSidebar")} onClick={() => toggleSidebar(wide)} />
      )}
      <div className="flex min-w-0 flex-1 items-center gap-2 px-1.5">
        {Icon && <Icon className="text-faint" />}
        {title && !quiet && <h1 className="truncate font-medium">{title}</h1>}
      </div>
      {children}
    </div>
  );
}
