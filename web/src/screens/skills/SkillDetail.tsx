import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowLeft, Download, Trash2 } from "lucide-react";
import { Link } from "wouter";
import { type Api, refresh } from "@/api/client";
import { t } from "@/i18n";
import { AudienceRow } from "@/screens/admin/Audience";
import { ask } from "@/ui/ask";
import { Button, buttonClass } from "@/ui/Button";
import { Loaded } from "@/ui/Feedback";
import { Rows, Section, SwitchRow } from "@/ui/Settings";
import { deleteSkill, exportUrl, share, skillQuery } from "./api";
import { Files } from "./Files";
import { Needs } from "./Needs";

export function SkillDetail({ id, onGone }: { id: string; onGone: () => void }) {
  const sharing = useMutation({ mutationFn: (patch: Partial<Api["SkillSharing"]>) => share(id, patch) });
  const remove = (name: string) =>
    ask({
      title: t("skills.deleteTitle", { name }),
      text: t("skills.deleteText"),
      confirm: t("ui.delete"),
      danger: true,
      run: async () => {
        await deleteSkill(id);
        onGone();
        await refresh("skills", "all");
      },
    });
  return (
    <>
      <Link href="/admin/skills" className={`${buttonClass({ variant: "ghost", size: "sm" })} -mb-6 -ml-2 self-start`}>
        <ArrowLeft />
        {t("skills.all")}
      </Link>
      <Loaded query={useQuery(skillQuery(id))}>
        {({ skill, files }) => (
          <>
            <Section
              title={skill.name}
              description={skill.description}
              action={
                <div className="flex gap-2">
                  <a href={exportUrl(id)} download className={buttonClass()}>
                    <Download />
                    {t("skills.export")}
                  </a>
                  {!skill.shipped && (
                    <Button icon={Trash2} onClick={() => remove(skill.name)}>
                      {t("ui.delete")}
                    </Button>
                  )}
                </div>
              }
            >
              <Needs id={id} version={skill.updated_at} />
              <Rows>
                <SwitchRow
                  title={t("skills.enabled")}
                  description={t("skills.enabledText")}
                  checked={skill.sharing.enabled}
                  onChange={(enabled) => sharing.mutate({ enabled })}
                />
                <AudienceRow
                  title={t("skills.audience")}
                  only={skill.sharing.only ?? null}
                  onChange={(only) => sharing.mutateAsync({ only })}
                />
              </Rows>
            </Section>
            <Files skill={skill} files={files} />
          </>
        )}
      </Loaded>
    </>
  );
}
