import { Compass } from "lucide-react";
import { lazy, useEffect } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { useSession } from "@/api/session";
import { startNewChat } from "@/chat/api";
import { Attention } from "@/chat/attention";
import { ChatPage } from "@/chat/ChatPage";
import { NewChat } from "@/chat/NewChat";
import { t } from "@/i18n";
import { useShortcut } from "@/lib/keys";
import { usePreferences, useWide } from "@/lib/preferences";
import { Questions } from "@/ui/ask";
import { Boundary } from "@/ui/Boundary";
import { buttonClass } from "@/ui/Button";
import { Overlay } from "@/ui/Dialog";
import { Empty } from "@/ui/Feedback";
import { useShell } from "@/ui/shell";
import { TopBar, toggleSidebar } from "@/ui/TopBar";
import { PageFrame } from "./PageFrame";
import { pagesFor, screenAt } from "./pages";
import { Sidebar } from "./Sidebar";

const Announcement = lazy(() => import("./Announcement"));
const ProjectPage = lazy(() => import("@/screens/projects/ProjectPage"));
const ReadChat = lazy(() => import("@/screens/oversight/ReadChat"));
const Search = lazy(() => import("./Search"));
const ShareDialog = lazy(() => import("@/chat/sharing/ShareDialog"));
const SharedChat = lazy(() => import("@/screens/shares/SharedChat"));
const Shortcuts = lazy(() => import("./Shortcuts"));

export function Shell() {
  const [path] = useLocation();
  const { user, site } = useSession();
  const wide = useWide();
  const docked = usePreferences((preferences) => preferences.sidebar);
  const drawer = useShell((shell) => shell.drawer);
  const searching = useShell((shell) => shell.searching);
  const sharing = useShell((shell) => shell.sharing);
  const shortcuts = useShell((shell) => shell.shortcuts);

  useShortcut("k", () => useShell.setState({ searching: !searching }));
  useShortcut("/", () => useShell.setState({ shortcuts: !shortcuts }));
  useShortcut("shift+o", startNewChat);
  useShortcut("b", () => toggleSidebar(wide));
  // Going anywhere shuts the drawer.
  useEffect(() => useShell.setState({ drawer: false }), [path]);

  const page = pagesFor(user).find((page) => screenAt(page, path));
  const screen = page && screenAt(page, path);
  return (
    <>
      {wide && docked && (
        <div className="flex w-66 shrink-0 border-r bg-side">
          <Sidebar />
        </div>
      )}
      {!wide && drawer && (
        <Overlay
          label={t("shell.sidebar")}
          onClose={() => useShell.setState({ drawer: false })}
          className="inset-y-0 left-0 flex w-76 bg-side shadow-float"
        >
          <Sidebar />
        </Overlay>
      )}
      <main className="flex min-w-0 flex-1 flex-col">
        <Boundary fallback={false}>{site.announcement && <Announcement text={site.announcement} />}</Boundary>
        <Boundary key={page?.title ?? path}>
          <Switch>
            <Route path="/" component={NewChat} />
            <Route path="/c/:id">{({ id }) => <ChatPage id={id} />}</Route>
            <Route path="/p/:id" component={ProjectPage} />
            <Route path="/s/:id" component={SharedChat} />
            {user.admin && <Route path="/admin/chats/:id" component={ReadChat} />}
            {page && screen && (
              <Route>
                <PageFrame page={page} screen={screen} />
              </Route>
            )}
            <Route>
              <TopBar />
              <Empty icon={Compass} title={t("shell.notFound")}>
                <Link href="/" className={buttonClass()}>
                  {t("shell.backToChats")}
                </Link>
              </Empty>
            </Route>
          </Switch>
        </Boundary>
      </main>
      <Attention />
      <Questions />
      <Boundary fallback={false}>
        {searching && <Search onClose={() => useShell.setState({ searching: false })} />}
        {sharing && <ShareDialog chat={sharing} onClose={() => useShell.setState({ sharing: undefined })} />}
        {shortcuts && <Shortcuts onClose={() => useShell.setState({ shortcuts: false })} />}
      </Boundary>
    </>
  );
}
