import { useMutation } from "@tanstack/react-query";
import {
  ArrowLeft,
  ChevronsUpDown,
  Keyboard,
  LogOut,
  type LucideIcon,
  PanelLeft,
  Search,
  Settings,
  Share2,
  ShieldCheck,
  SquarePen,
} from "lucide-react";
import { Link, useLocation } from "wouter";
import { api, ok } from "@/api/client";
import { setSession, useSession, useSite } from "@/api/session";
import { ChatList, Group } from "@/chat/ChatList";
import { forgetDrafts } from "@/chat/composer/drafts";
import { t } from "@/i18n";
import { fullAddress } from "@/lib/address";
import { focusComposer } from "@/lib/focus";
import { modifier } from "@/lib/keys";
import { useWide } from "@/lib/preferences";
import { ProjectList } from "@/screens/projects/ProjectList";
import { Avatar } from "@/ui/Avatar";
import { IconButton } from "@/ui/Button";
import { Keys } from "@/ui/Feedback";
import { Logo } from "@/ui/Logo";
import { Menu, MenuItem, MenuSeparator } from "@/ui/Menu";
import { useShell } from "@/ui/shell";
import { toggleSidebar } from "@/ui/TopBar";
import { isAdminPage, pagesFor, screenAt } from "./pages";

const rowClass =
  "flex h-8.5 pointer-coarse:h-10 w-full items-center gap-2.5 rounded-lg px-2.5 -outline-offset-2 hover:bg-hover " +
  "aria-[current]:bg-active aria-[current]:font-medium";

export function Sidebar() {
  const [path] = useLocation();
  const wide = useWide();
  const site = useSite();
  const pages = pagesFor(useSession().user);
  const groups = [
    { name: t("shell.personal"), pages: pages.filter((page) => !isAdminPage(page)) },
    { name: t("shell.admin"), pages: pages.filter(isAdminPage) },
  ].filter((group) => group.pages.length > 0);
  return (
    <nav aria-label={t("shell.sidebar")} className="flex min-w-0 flex-1 flex-col">
      <div className="flex h-13 shrink-0 items-center gap-2.5 pr-2 pl-4">
        <Logo src={site.logo} />
        <span className="flex-1 truncate font-semibold text-[0.9375rem] tracking-tight">{site.name}</span>
        <IconButton icon={PanelLeft} label={t("shell.hideSidebar")} onClick={() => toggleSidebar(wide)} />
      </div>
      {pages.some((page) => screenAt(page, path)) ? (
        <div className="flex-1 overflow-y-auto px-2">
          <NavLink href="/" icon={ArrowLeft} label={t("shell.backToChats")} />
          {groups.map((group) => (
            <Group key={group.name} name={group.name}>
              {group.pages.map((page) => (
                <li key={page.title}>
                  <NavLink
                    href={page.screens[0].path}
                    icon={page.icon}
                    label={t(page.title)}
                    current={!!screenAt(page, path)}
                  />
                </li>
              ))}
            </Group>
          ))}
        </div>
      ) : (
        <>
          <div className="px-2 pb-1">
            <NavLink href="/" icon={SquarePen} label={t("shell.newChat")} current={path === "/"} />
            <button
              type="button"
              className={rowClass}
              onClick={() => useShell.setState({ searching: true, drawer: false })}
            >
              <Search className="text-soft" />
              {t("shell.search")}
              <span className="ml-auto text-faint">
                <Keys>{`${modifier} K`}</Keys>
              </span>
            </button>
          </div>
          <ChatList>
            <ProjectList />
          </ChatList>
        </>
      )}
      <Account />
    </nav>
  );
}

function NavLink({
  href,
  icon: Icon,
  label,
  current,
}: {
  href: string;
  icon: LucideIcon;
  label: string;
  current?: boolean;
}) {
  return (
    <Link
      href={href}
      aria-current={current ? "page" : undefined}
      className={rowClass}
      onClick={() => {
        useShell.setState({ drawer: false });
        if (href === "/") focusComposer();
      }}
    >
      <Icon className="text-soft" />
      {label}
    </Link>
  );
}

function Account() {
  const session = useSession();
  const { user } = session;
  const [, navigate] = useLocation();
  const logOut = useMutation({
    mutationFn: () => ok(api.POST("/logout")),
    onSuccess: () => {
      forgetDrafts();
      // This tells the other tabs.
      setSession({ ...session, user: null });
      // A fresh page holds nothing of this account.
      location.assign(fullAddress("/"));
    },
  });
  const trigger = (
    <button
      type="button"
      aria-label={t("shell.account", { name: user.username })}
      className={`${rowClass} h-11! data-popup-open:bg-active`}
    >
      <Avatar name={user.username} />
      <span className="flex-1 truncate text-left font-medium">{user.username}</span>
      <ChevronsUpDown className="text-faint" />
    </button>
  );
  return (
    <div className="p-2">
      <Menu trigger={trigger} side="top" className="w-(--anchor-width)">
        <MenuItem icon={Settings} onClick={() => navigate("/settings")}>
          {t("settings.title")}
        </MenuItem>
        <MenuItem icon={Share2} onClick={() => navigate("/settings/shared")}>
          {t("shell.shared")}
        </MenuItem>
        {user.admin && (
          <MenuItem icon={ShieldCheck} onClick={() => navigate("/admin")}>
            {t("shell.admin")}
          </MenuItem>
        )}
        <MenuItem icon={Keyboard} onClick={() => useShell.setState({ shortcuts: true, drawer: false })}>
          {t("shell.shortcuts")}
        </MenuItem>
        <MenuSeparator />
        <MenuItem icon={LogOut} onClick={() => logOut.mutate()}>
          {t("shell.logOut")}
        </MenuItem>
      </Menu>
    </div>
  );
}
