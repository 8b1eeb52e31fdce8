import {
  Archive,
  Blocks,
  BookOpen,
  Cable,
  ChartColumn,
  Eye,
  Fingerprint,
  Gauge,
  Globe,
  Import,
  KeyRound,
  type LucideIcon,
  MessagesSquare,
  Package,
  Plug,
  ScrollText,
  Settings,
  ShieldCheck,
  SquareTerminal,
  Users,
  UsersRound,
} from "lucide-react";
import { type ComponentType, lazy } from "react";
import type { Api } from "@/api/client";
import type { TextKey } from "@/i18n";

export interface Page {
  path: string;
  title: TextKey;
  icon: LucideIcon;
  component: ComponentType;
}

const page = (
  path: string,
  title: TextKey,
  icon: LucideIcon,
  load: () => Promise<{ default: ComponentType }>,
): Page => ({
  path,
  title,
  icon,
  component: lazy(load),
});

/** A line here gives a page its route, its place in the sidebar and its entry in search. */
const pages = [
  page("/settings", "settings.title", Settings, () => import("@/settings/Personal")),
  page("/settings/access", "accounts.access", KeyRound, () => import("@/accounts/Access")),
  page("/settings/connections", "mcp.connections", Cable, () => import("@/mcp/Connections")),
  page("/settings/archive", "settings.archive", Archive, () => import("@/settings/Archive")),
  page("/settings/usage", "usage.own", ChartColumn, () => import("@/usage/OwnUsage")),
  page("/settings/privacy", "oversight.privacy", Eye, () => import("@/oversight/Reads")),
  page("/settings/import", "import.title", Import, () => import("@/import/ImportChats")),
  page("/admin", "admin.security", ShieldCheck, () => import("@/admin/Security")),
  page("/admin/providers", "providers.title", Plug, () => import("@/admin/providers/Providers")),
  page("/admin/commands", "admin.commands", SquareTerminal, () => import("@/admin/Commands")),
  page("/admin/packages", "network.packages", Package, () => import("@/network/Packages")),
  page("/admin/network", "network.title", Cable, () => import("@/network/Network")),
  page("/admin/web", "research.title", Globe, () => import("@/research/WebSettings")),
  page("/admin/skills", "skills.title", BookOpen, () => import("@/skills/Skills")),
  page("/admin/mcp", "mcp.title", Blocks, () => import("@/mcp/Servers")),
  page("/admin/users", "admin.users", Users, () => import("@/accounts/Users")),
  page("/admin/groups", "accounts.groups", UsersRound, () => import("@/accounts/Groups")),
  page("/admin/sso", "accounts.sso", Fingerprint, () => import("@/accounts/SignOn")),
  page("/admin/usage", "usage.site", ChartColumn, () => import("@/usage/SiteUsage")),
  page("/admin/limits", "usage.limits", Gauge, () => import("@/usage/Limits")),
  page("/admin/chats", "oversight.chats", MessagesSquare, () => import("@/oversight/UserChats")),
  page("/admin/audit", "oversight.audit", ScrollText, () => import("@/oversight/Audit")),
];

export const isAdminPage = ({ path }: Page) => path.startsWith("/admin");
export const pagesFor = (user: Api["User"]) => pages.filter((page) => user.admin || !isAdminPage(page));
