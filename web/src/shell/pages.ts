import {
  Archive,
  Blocks,
  BookOpen,
  Cable,
  Fingerprint,
  Globe,
  KeyRound,
  type LucideIcon,
  Package,
  Plug,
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
];

export const isAdminPage = ({ path }: Page) => path.startsWith("/admin");
export const pagesFor = (user: Api["User"]) => pages.filter((page) => user.admin || !isAdminPage(page));
