import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Library, LogOut, MoreHorizontal, Pencil, SquarePen, Trash2, Users } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, hasStatus, ok, withId } from "@/api/client";
import {
  editProject,
  newChatPath,
  type Project,
  projectChatsQuery,
  projectQuery,
  refreshProjects,
  removeMember,
} from "@/api/projects";
import { useSession } from "@/api/session";
import { ChatRow } from "@/chat/ChatRow";
import { t } from "@/i18n";
import { navigate } from "@/lib/address";
import { ask } from "@/ui/ask";
import { Button, buttonClass, IconButton } from "@/ui/Button";
import { Exact } from "@/ui/Exact";
import { Callout, Empty, Failure, Loaded, More } from "@/ui/Feedback";
import { TextArea } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { Menu, MenuItem } from "@/ui/Menu";
import { Rows, Section } from "@/ui/Settings";
import { Sheet } from "@/ui/Sheet";
import { TopBar } from "@/ui/TopBar";
import { DropHint } from "@/workspace/DropHint";
import { useDropZone } from "@/workspace/picked";
import { Documents } from "./Documents";
import { People } from "./People";
import { Setup, Starters } from "./setup/Setup";
import { useUploads } from "./uploads";
import "./texts";

export default function ProjectPage({ params: { id } }: { params: { id: string } }) {
  const query = useQuery(projectQuery(id));
  if (!hasStatus(query.error, 404)) return <Loaded query={query}>{(project) => <Page project={project} />}</Loaded>;
  return (
    <>
      <TopBar />
      <Empty icon={Library} title={t("shell.projectUnavailable")} text={t("projects.unavailableText")} />
    </>
  );
}

function Page({ project }: { project: Project }) {
  const [sharing, setSharing] = useState(false);
  const uploads = useUploads(project);
  const drop = useDropZone(uploads.add);
  const canEdit = project.role !== "viewer";
  const actions = (
    <>
      <Button size="sm" icon={Users} onClick={() => setSharing(true)}>
        {t(project.role === "owner" ? "projects.share" : "projects.people")}
      </Button>
      <Actions project={project} />
    </>
  );
  return (
    <div className="relative flex min-h-0 flex-1 flex-col" {...(canEdit && drop.handlers)}>
      <Sheet title={project.name} actions={actions}>
        <div className="flex flex-col gap-9 pt-4">
          {project.role !== "owner" && (
            <Callout icon={Users}>
              {t(`projects.youAre_${project.role}`, { owner: project.members[0]?.username ?? "" })}{" "}
              {project.your_groups.length > 0 && t("projects.throughGroup", { group: project.your_groups.join(", ") })}
            </Callout>
          )}
          <Chats id={project.id} />
          <Instructions project={project} />
          <Documents project={project} uploads={uploads} />
          <Setup project={project} />
          <Starters project={project} />
        </div>
      </Sheet>
      {sharing && <People project={project} onClose={() => setSharing(false)} />}
      {drop.over && <DropHint>{t("projects.dropHere")}</DropHint>}
    </div>
  );
}

function Actions({ project: { id, name, role, your_groups, everyone } }: { project: Project }) {
  const { user } = useSession();
  const rename = () =>
    ask({
      title: t("projects.rename"),
      field: { label: t("shell.projectName"), defaultValue: name },
      confirm: t("ui.rename"),
      run: (name) => editProject(id, { name }),
    });
  const ending = role === "owner" ? "delete" : "leave";
  const end = () =>
    ask({
      title: t(`projects.${ending}Title`),
      text: t(`projects.${ending}Text`, { name }),
      confirm: t(`projects.${ending}`),
      danger: true,
      run: async () => {
        await (role === "owner" ? ok(api.DELETE("/projects/{id}", withId(id))) : removeMember(id, user.id));
        navigate("/");
        // Once this page has gone, so that it does not ask for what is no longer there.
        setTimeout(refreshProjects);
      },
    });
  const canEnd = role === "owner" || (your_groups.length === 0 && !everyone);
  if (role === "viewer" && !canEnd) return null;
  return (
    <Menu trigger={<IconButton icon={MoreHorizontal} label={t("projects.actions")} />}>
      {role !== "viewer" && (
        <MenuItem icon={Pencil} onClick={rename}>
          {t("ui.rename")}
        </MenuItem>
      )}
      {canEnd && (
        <MenuItem icon={role === "owner" ? Trash2 : LogOut} danger onClick={end}>
          {t(`projects.${ending}`)}
        </MenuItem>
      )}
    </Menu>
  );
}

function Chats({ id }: { id: string }) {
  const query = useInfiniteQuery(projectChatsQuery(id));
  const [all, setAll] = useState(false);
  const chats = query.data?.pages.flatMap((page) => page.items) ?? [];
  const shown = all ? chats : chats.slice(0, 5);
  const start = (
    <Link href={newChatPath(id)} className={buttonClass({ variant: "primary" })}>
      <SquarePen />
      {t("projects.newChat")}
    </Link>
  );
  return (
    <Section title={t("projects.chats")} description={t("projects.chatsText")} action={start}>
      <Failure error={query.error} retry={query.refetch} />
      {shown.length > 0 && (
        <Rows>
          {shown.map((chat) => (
            <ChatRow key={chat.id} chat={chat} />
          ))}
        </Rows>
      )}
      {shown.length < chats.length ? (
        <Button size="sm" variant="ghost" onClick={() => setAll(true)}>
          {t("ui.more")}
        </Button>
      ) : (
        <More query={query} />
      )}
    </Section>
  );
}

function Instructions({ project }: { project: Project }) {
  const [editing, setEditing] = useState<Project>();
  const edit = project.role !== "viewer" && (
    <Button icon={Pencil} onClick={() => setEditing(project)}>
      {t("ui.edit")}
    </Button>
  );
  return (
    <Section title={t("composer.instructions")} description={t("projects.instructionsText")} action={edit}>
      <div tabIndex={0} className="card wrap-anywhere max-h-64 overflow-y-auto whitespace-pre-wrap px-4 py-3">
        {project.instructions ? (
          <Exact>{project.instructions}</Exact>
        ) : (
          <span className="text-faint">{t("projects.noInstructions")}</span>
        )}
      </div>
      {editing && <InstructionsDialog project={editing} onClose={() => setEditing(undefined)} />}
    </Section>
  );
}

/** `project` stays as it was on opening, so that a save over another editor's is refused. */
function InstructionsDialog({ project, onClose }: { project: Project; onClose: () => void }) {
  return (
    <FormDialog
      width="md"
      title={t("projects.editInstructions")}
      onClose={onClose}
      submit={(field) => editProject(project.id, { instructions: field("instructions"), revision: project.revision })}
    >
      <TextArea name="instructions" rows={12} label={t("composer.instructions")} defaultValue={project.instructions} />
    </FormDialog>
  );
}
