import { useQuery } from "@tanstack/react-query";
import { ChartColumn, Code, FileText, Lightbulb, MessageSquareDashed, Plug } from "lucide-react";
import { lazy, Suspense, useRef } from "react";
import { Link, useSearchParams } from "wouter";
import { type Api, type ApiError, api, ok, queries, withId } from "@/api/client";
import { connectionsQuery } from "@/api/mcp";
import { projectQuery } from "@/api/projects";
import { modelsQuery, useSession, useSite } from "@/api/session";
import { t } from "@/i18n";
import { isAt, navigate } from "@/lib/address";
import { usePreferences } from "@/lib/preferences";
import { Button, buttonClass } from "@/ui/Button";
import { Empty, Loaded, Loading } from "@/ui/Feedback";
import { Logo } from "@/ui/Logo";
import { TopBar } from "@/ui/TopBar";
import { DropHint } from "@/workspace/DropHint";
import { useDropZone } from "@/workspace/picked";
import { chatPath, refreshChats, send } from "./api";
import { ProjectLink } from "./ChatProject";
import { Composer } from "./composer/Composer";
import {
  attach,
  chooseOptions,
  moveToChat,
  newDraft,
  setTemporary,
  startWith,
  uploadHeld,
  useDraft,
} from "./composer/drafts";
import { fetchAhead } from "./live";

const Starters = lazy(() => import("./prompts/Starters"));

export function NewChat() {
  const { user } = useSession();
  const models = useQuery(modelsQuery);
  const project = useSearchParams()[0].get("project");
  const opened = useQuery({ ...projectQuery(project ?? ""), enabled: !!project });
  if (opened.isLoading) return <Loading />;
  return (
    <Loaded query={models}>
      {(models) =>
        models.length > 0 ? (
          <Start models={models} project={project} setup={opened.data?.your_setup} />
        ) : (
          <>
            <TopBar />
            <Empty
              icon={Plug}
              title={t("chat.noModels")}
              text={t(user.admin ? "chat.noModelsAdmin" : "chat.noModelsUser")}
            >
              {user.admin && (
                <Link href="/admin/providers" className={buttonClass({ variant: "primary" })}>
                  {t("providers.add")}
                </Link>
              )}
            </Empty>
          </>
        )
      }
    </Loaded>
  );
}

const starters = [
  { name: "data", icon: ChartColumn, needs: "commands" },
  { name: "script", icon: Code, needs: "commands" },
  { name: "document", icon: FileText, needs: "files" },
  { name: "explain", icon: Lightbulb, needs: undefined },
] as const;

const abandon = (id: string) => api.DELETE("/chats/{id}", withId(id)).catch(() => {});

/** A server that was remembered may since have been deleted or unshared. */
async function stillShared(servers: string[] = []) {
  const usable = servers.length > 0 ? await queries.fetchQuery({ ...connectionsQuery, staleTime: 0 }) : [];
  return servers.filter((server) => usable.some(({ id }) => id === server));
}

async function createChat(draft: string, body: Api["NewChat"]) {
  const { id } = await ok(api.POST("/chats", { body }));
  await uploadHeld(draft, id).catch(async (error) => {
    await abandon(id);
    throw error;
  });
  return id;
}

interface StartProps {
  models: Api["Model"][];
  project: string | null;
  setup?: Api["ProjectSetup"];
}

function Start({ models, project, setup = {} }: StartProps) {
  const session = useSession();
  const { logo } = useSite();
  const lastModel = usePreferences((preferences) => preferences.lastModel);
  const draft = newDraft(project);
  const { options: chosen, temporary = false } = useDraft(draft);
  const drop = useDropZone((picked) => attach(draft, picked));

  const wishes = [
    chosen?.model,
    setup.model,
    session.user.preferences.default_model,
    lastModel,
    session.default_model,
    models[0]?.id,
  ];
  const model = wishes.find((wish) => models.some(({ id }) => id === wish)) ?? "";
  const mcp_servers = setup.mcp_servers ?? session.user.preferences.mcp_servers;
  const options = { effort: setup.effort, disabled: setup.disabled, mcp_servers, ...chosen, model, project };

  // A chat whose first message may have arrived, kept so that sending the same again makes no second one.
  const unsure = useRef<{ id: string; request: string }>(undefined);
  const start = async (message: Api["Outgoing"]) => {
    const body = { ...options, mcp_servers: await stillShared(options.mcp_servers), temporary };
    const request = JSON.stringify([message.request_id, body]);
    const earlier = unsure.current?.request === request ? unsure.current.id : undefined;
    const id = earlier ?? (await createChat(draft, body));
    await send(id, message).catch(async (error: ApiError) => {
      // Only a chat that is certainly empty is deleted.
      if (!earlier && error.status >= 400 && error.status < 500) await abandon(id);
      else unsure.current = { id, request };
      throw error;
    });
    refreshChats();
    await fetchAhead(id);
    return id;
  };
  const open = (id: string) => {
    moveToChat(draft, id);
    if (isAt("/")) navigate(chatPath(id));
  };

  return (
    <div className="relative flex min-h-0 flex-1 flex-col" {...drop.handlers}>
      <TopBar>
        <Button
          variant="ghost"
          icon={MessageSquareDashed}
          aria-pressed={temporary}
          onClick={() => setTemporary(draft, !temporary)}
          className="pointer-fine:h-8! px-2.5! text-sm"
        >
          {t("chat.temporary")}
        </Button>
      </TopBar>
      <div className="mx-auto flex min-h-0 w-full max-w-[44rem] flex-1 flex-col gap-4 px-3 pb-3 sm:justify-center sm:px-4 sm:pb-[16dvh]">
        <div className="flex flex-col items-center justify-center gap-3 pb-3 text-center max-sm:flex-1">
          {temporary ? <MessageSquareDashed className="size-9 text-faint" /> : <Logo src={logo} size={36} />}
          <h1 className="font-semibold text-[1.625rem] leading-tight tracking-[-0.025em]">
            {t(temporary ? "chat.temporary" : "chat.greeting")}
          </h1>
          <ProjectLink id={project} />
          {temporary && <p className="max-w-md text-balance text-soft">{t("chat.temporaryText")}</p>}
        </div>
        <Composer
          draft={draft}
          options={options}
          onOptions={async (patch) => {
            chooseOptions(draft, patch);
            return true;
          }}
          onSend={start}
          onSent={open}
        />
        {setup.starters?.length ? (
          <Suspense>
            <Starters prompts={setup.starters} onText={(text) => startWith(draft, text)} />
          </Suspense>
        ) : (
          <div className="flex flex-wrap justify-center gap-2 max-sm:hidden">
            {starters
              .filter(({ needs }) => !needs || session.capabilities.includes(needs))
              .map(({ name, icon }) => (
                <Button
                  key={name}
                  variant="ghost"
                  icon={icon}
                  className="border font-normal"
                  onClick={() => startWith(draft, t(`chat.starter_${name}_text`))}
                >
                  {t(`chat.starter_${name}`)}
                </Button>
              ))}
          </div>
        )}
      </div>
      {drop.over && <DropHint>{t("composer.dropHere")}</DropHint>}
    </div>
  );
}
