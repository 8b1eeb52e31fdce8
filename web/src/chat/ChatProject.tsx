import { useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { Library } from "lucide-react";
import { Link } from "wouter";
import { projectPath, projectsQuery, useProjectSummary } from "@/api/projects";
import { t } from "@/i18n";
import { buttonClass } from "@/ui/Button";
import { Badge } from "@/ui/Feedback";
import { MenuChoice, MenuChoices, MenuSeparator } from "@/ui/Menu";
import { toastError } from "@/ui/Toasts";
import { editChat } from "./api";
import { useChat, useChatId } from "./live";

/** The way from a chat to its project. */
export function ProjectLink({ id, compact }: { id: string | null | undefined; compact?: boolean }) {
  const project = useProjectSummary(id);
  if (project === null) return <Badge tone="warn">{t("shell.projectUnavailable")}</Badge>;
  return (
    project && (
      <Link
        href={projectPath(project.id)}
        aria-label={t("shell.openProject", { name: project.name })}
        className={buttonClass({ variant: "ghost", size: "sm" })}
      >
        <Library />
        <span className={clsx("max-w-48 truncate", compact && "max-sm:hidden")}>{project.name}</span>
      </Link>
    )
  );
}

/** For the open chat's menu. */
export function ProjectChoices() {
  const chat = useChatId();
  const current = useChat(({ options }) => options.project);
  const projects = useQuery(projectsQuery).data ?? [];
  if (projects.length === 0 && !current) return null;
  return (
    <>
      <MenuSeparator />
      <MenuChoices
        aria-label={t("shell.project")}
        value={current ?? ""}
        onValueChange={(project: string) => editChat(chat, { project: project || null }).catch(toastError)}
      >
        <div aria-hidden className="px-2.5 py-1 font-medium text-faint text-xs">
          {t("shell.project")}
        </div>
        <MenuChoice value="">{t("shell.noProject")}</MenuChoice>
        {projects.map(({ id, name, role, owner }) => (
          <MenuChoice key={id} value={id}>
            <span className="block max-w-56 truncate">
              {name} {role !== "owner" && <span className="text-faint">{owner}</span>}
            </span>
          </MenuChoice>
        ))}
      </MenuChoices>
    </>
  );
}
