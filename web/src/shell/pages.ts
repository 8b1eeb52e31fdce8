import {
  Archive,
  Blocks,
  Building2,
  Cable,
  CalendarClock,
  ChartColumn,
  KeyRound,
  type LucideIcon,
  Plug,
  ScrollText,
  Settings,
  Share2,
  ShieldCheck,
  SquareTerminal,
  Users,
} from "lucide-react";
import { type ComponentType, lazy } from "react";
import type { Api } from "@/api/client";
import type { TextKey } from "@/i18n";

export interface Screen {
  path: string;
  title: TextKey;
  component: ComponentType;
}

/** One entry in the sidebar. With several screens, it has a tab for each. */
export interface Page {
  title: TextKey;
  icon: LucideIcon;
  screens: [Screen, ...Screen[]];
}

type Load = () => Promise<{ default: ComponentType }>;

const tab = (path: string, title: TextKey, load: Load): Screen => ({ path, title, component: lazy(load) });
const tabs = (title: TextKey, icon: LucideIcon, screens: Page["screens"]): Page => ({ title, icon, screens });
const page = (path: string, title: TextKey, icon: LucideIcon, load: Load) =>
  tabs(title, icon, [tab(path, title, load)]);

/** A line here gives a screen its route, its place in the sidebar and its entry in search. */
const pages = [
  tabs("settings.title", Settings, [
    tab("/settings", "settings.general", () => import("@/screens/settings/Personal")),
    tab("/settings/prompts", "settings.prompts", () => import("@/screens/settings/Prompts")),
    tab("/settings/memory", "composer.memory", () => import("@/screens/settings/Memory")),
  ]),
  page("/settings/shared", "shell.shared", Share2, () => import("@/screens/shares/Shares")),
  page("/settings/access", "accounts.access", KeyRound, () => import("@/screens/accounts/Access")),
  page("/settings/connections", "mcp.connections", Cable, () => import("@/screens/mcp/Connections")),
  page("/settings/schedules", "shell.schedules", CalendarClock, () => import("@/screens/schedules/Schedules")),
  page("/settings/usage", "usage.own", ChartColumn, () => import("@/screens/usage/OwnUsage")),
  tabs("shell.yourData", Archive, [
    tab("/settings/archive", "settings.archive", () => import("@/screens/settings/Archive")),
    tab("/settings/import", "shell.import", () => import("@/screens/import/ImportChats")),
    tab("/settings/privacy", "oversight.privacy", () => import("@/screens/oversight/Reads")),
  ]),
  page("/admin", "admin.security", ShieldCheck, () => import("@/screens/admin/Security")),
  page("/admin/providers", "providers.title", Plug, () => import("@/screens/providers/Providers")),
  tabs("auth.sandbox", SquareTerminal, [
    tab("/admin/commands", "admin.commands", () => import("@/screens/admin/Commands")),
    tab("/admin/packages", "network.packages", () => import("@/screens/network/Packages")),
    tab("/admin/network", "network.title", () => import("@/screens/network/Network")),
  ]),
  tabs("shell.tools", Blocks, [
    tab("/admin/web", "research.title", () => import("@/screens/research/WebSettings")),
    tab("/admin/skills", "skills.title", () => import("@/screens/skills/Skills")),
    tab("/admin/mcp", "mcp.title", () => import("@/screens/mcp/Servers")),
  ]),
  tabs("shell.people", Users, [
    tab("/admin/users", "admin.users", () => import("@/screens/accounts/Users")),
    tab("/admin/groups", "accounts.groups", () => import("@/screens/accounts/Groups")),
    tab("/admin/sso", "accounts.sso", () => import("@/screens/accounts/SignOn")),
  ]),
  tabs("usage.site", ChartColumn, [
    tab("/admin/usage", "usage.spending", () => import("@/screens/usage/SiteUsage")),
    tab("/admin/limits", "usage.limits", () => import("@/screens/usage/Limits")),
  ]),
  tabs("shell.site", Building2, [
    tab("/admin/site", "shell.identity", () => import("@/screens/site/Identity")),
    tab("/admin/storage", "shell.storage", () => import("@/screens/site/Storage")),
  ]),
  tabs("shell.oversight", ScrollText, [
    tab("/admin/audit", "oversight.audit", () => import("@/screens/oversight/Audit")),
    tab("/admin/chats", "oversight.chats", () => import("@/screens/oversight/UserChats")),
  ]),
];

export const isAdminPage = ({ screens }: Page) => screens[0].path.startsWith("/admin");
export const pagesFor = (user: Api["User"]) => pages.filter((page) => user.admin || !isAdminPage(page));
export const screenAt = ({ screens }: Page, path: string) => screens.find((screen) => screen.path === path);
