import { Tooltip } from "@base-ui/react/tooltip";
import { QueryClientProvider, useQuery } from "@tanstack/react-query";
import { lazy } from "react";
import { Redirect, Router, useLocation } from "wouter";
import { type Api, queries } from "@/api/client";
import { sessionQuery } from "@/api/session";
import { isSomeoneElse } from "@/api/tabs";
import { useServerTexts } from "@/i18n/server";
import { BASE } from "@/lib/address";
import { Boundary } from "@/ui/Boundary";
import { Tooltips } from "@/ui/Button";
import { Loaded } from "@/ui/Feedback";
import { Toasts } from "@/ui/Toasts";
import { Icons } from "./Icons";
import { Shell } from "./Shell";

const Join = lazy(() => import("@/screens/auth/Join"));
const Login = lazy(() => import("@/screens/auth/Login"));
const Setup = lazy(() => import("@/screens/auth/Setup"));

export function App() {
  return (
    <QueryClientProvider client={queries}>
      <Tooltip.Provider delay={500}>
        <div className="flex h-dvh">
          <Boundary>
            <Router base={BASE}>
              <Entrance />
            </Router>
          </Boundary>
        </div>
        <Toasts />
        <Tooltips />
      </Tooltip.Provider>
    </QueryClientProvider>
  );
}

function Entrance() {
  useServerTexts();
  return (
    <Loaded query={useQuery(sessionQuery)}>
      {(session) => (
        <>
          <Icons />
          <FirstScreen session={session} />
        </>
      )}
    </Loaded>
  );
}

function FirstScreen({ session }: { session: Api["Session"] }) {
  const [path] = useLocation();
  const { user, setup_needed } = session;
  if (setup_needed || (path === "/setup" && user?.admin)) return <Setup />;
  if (!user) return path === "/join" ? <Join session={session} /> : <Login session={session} />;
  if (isSomeoneElse(user)) return null;
  return ["/setup", "/login", "/join"].includes(path) ? <Redirect to="/" replace /> : <Shell />;
}
