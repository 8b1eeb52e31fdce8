import { useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { Library, Plus, Users } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api, ok } from "@/api/client";
import { projectPath, projectsQuery, refreshProjects } from "@/api/projects";
import { Group } from "@/chat/ChatList";
import { t } from "@/i18n";
import { navigate } from "@/lib/address";
import { ask } from "@/ui/ask";
import { useShell } from "@/ui/shell";

const SHOWN_AT_FIRST = 5;
const rowClass =
  "flex h-8 pointer-coarse:h-10 w-full items-center gap-2.5 rounded-lg px-2.5 text-soft -outline-offset-2 " +
  "hover:bg-hover aria-[current]:bg-active aria-[current]:text-ink";

const closeDrawer = () => useShell.setState({ drawer: false });

function askCreate() {
  closeDrawer();
  ask({
    title: t("shell.newProject"),
    text: t("shell.newProjectText"),
    field: { label: t("shell.projectName") },
    confirm: t("shell.createProject"),
    run: async (name) => {
      const { id } = await ok(api.POST("/projects", { body: { name } }));
      navigate(projectPath(id));
      await refreshProjects();
    },
  });
}

/** The sidebar's section. */
export function ProjectList() {
  const [path] = useLocation();
  const [all, setAll] = useState(false);
  const projects = useQuery(projectsQuery).data ?? [];
  const shown = projects.filter(({ id }, place) => all || place < SHOWN_AT_FIRST || path === projectPath(id));
  return (
    <Group name={t("shell.projects")}>
      {shown.map(({ id, name, role, owner }) => (
        <li key={id}>
          <Link
            href={projectPath(id)}
            aria-current={path === projectPath(id) ? "page" : undefined}
            title={role === "owner" ? undefined : t("shell.sharedBy", { owner })}
            className={rowClass}
            onClick={closeDrawer}
          >
            {role === "owner" ? <Library /> : <Users />}
            <span className="truncate">{name}</span>
          </Link>
        </li>
      ))}
      {shown.length < projects.length && (
        <li>
          <button type="button" className={clsx(rowClass, "pl-9")} onClick={() => setAll(true)}>
            {t("shell.allProjects", { total: projects.length })}
          </button>
        </li>
      )}
      <li>
        <button type="button" className={rowClass} onClick={askCreate}>
          <Plus />
          {t("shell.newProject")}
        </button>
      </li>
    </Group>
  );
}
