import { useEffect } from "react";
import { API_ROOT } from "@/api/client";
import { useSite } from "@/api/session";
import mark from "@/ui/mark.svg";

/** The icon of the tab, and what a phone needs to install the app. React moves these to the page's head. */
export function Icons() {
  const { logo, name } = useSite();
  useEffect(() => document.querySelector("link[rel=icon]")?.setAttribute("href", logo ?? mark), [logo]);
  return (
    <>
      <link rel="manifest" href={`${API_ROOT}/manifest`} />
      <link rel="apple-touch-icon" href={logo ?? `${API_ROOT}/logo`} />
      <meta name="apple-mobile-web-app-title" content={name} />
    </>
  );
}
