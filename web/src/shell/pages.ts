import {
  Archive,
  Blocks,
  Cable,
  ChartColumn,
  KeyRound,
  type LucideIcon,
  Plug,
  ScrollText,
  Settings,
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
  page("/settings", "settings.title", Settings, () => import("@/settings/Personal")),
  page("/settings/access", "accounts.access", KeyRound, () => import("@/accounts/Access")),
  page("/settings/connections", "mcp.connections", Cable, () => import("@/mcp/Connections")),
  page("/settings/usage", "usage.own", ChartColumn, () => import("@/usage/OwnUsage")),
  tabs("shell.yourData", Archive, [
    tab("/settings/archive", "settings.archive", () => import("@/settings/Archive")),
    tab("/settings/import", "import.title", () => import("@/import/ImportChats")),
    tab("/settings/privacy", "oversight.privacy", () => import("@/oversight/Reads")),
  ]),
  page("/admin", "admin.security", ShieldCheck, () => import("@/admin/Security")),
  page("/admin/providers", "providers.title", Plug, () => import("@/admin/providers/Providers")),
  tabs("auth.sandbox", SquareTerminal, [
    tab("/admin/commands", "admin.commands", () => import("@/admin/Commands")),
    tab("/admin/packages", "network.packages", () => import("@/network/Packages")),
    tab("/admin/network", "network.title", () => import("@/network/Network")),
  ]),
  tabs("shell.tools", Blocks, [
    tab("/admin/web", "research.title", () => import("@/research/WebSettings")),
    tab("/admin/skills", "skills.title", () => import("@/skills/Skills")),
    tab("/admin/mcp", "mcp.title", () => import("@/mcp/Servers")),
  ]),
  tabs("shell.people", Users, [
    tab("/admin/users", "admin.users", () => import("@/accounts/Users")),
    tab("/admin/groups", "accounts.groups", () => import("@/accounts/Groups")),
    tab("/admin/sso", "accounts.sso", () => import("@/accounts/SignOn")),
  ]),
  tabs("usage.site", ChartColumn, [
    tab("/admin/usage", "usage.spending", () => import("@/usage/SiteUsage")),
    tab("/admin/limits", "usage.limits", () => import("@/usage/Limits")),
  ]),
  tabs("shell.oversight", ScrollText, [
    tab("/admin/audit", "oversight.audit", () => import("@/oversight/Audit")),
    tab("/admin/chats", "oversight.chats", () => import("@/oversight/UserChats")),
  ]),
];

export const isAdminPage = ({ screens }: Page) => screens[0].path.startsWith("/admin");
export const pagesFor = (user: Api["User"]) => pages.filter((page) => user.admin || !isAdminPage(page));
export const screenAt = ({ screens }: Page, path: string) => screens.find((screen) => screen.path === path);
