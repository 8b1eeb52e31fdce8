import { useMutation, useQuery } from "@tanstack/react-query";
import { Plus, Upload } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "wouter";
import { useAudienceNames } from "@/admin/Audience";
import { type Api, hasStatus } from "@/api/client";
import { t } from "@/i18n";
import { ask } from "@/ui/ask";
import { Button } from "@/ui/Button";
import { Badge, Callout, Failure, Loaded } from "@/ui/Feedback";
import { LinkRow, Rows, Section } from "@/ui/Settings";
import { pickFiles } from "@/workspace/picked";
import { importSkills, skillsQuery } from "./api";
import { FileDialog } from "./FileDialog";
import { SkillDetail } from "./SkillDetail";

export default function Skills() {
  const [search, setSearch] = useSearchParams();
  const [skipped, setSkipped] = useState<string[]>([]);
  const open = search.get("skill");
  const onAdded = ({ items, skipped }: Api["ImportedSkills"]) => {
    setSkipped(skipped);
    if (items.length === 1 && items[0]) setSearch({ skill: items[0].id });
  };
  return (
    <>
      {skipped.length > 0 && <Callout tone="warn">{t("skills.skipped", { names: skipped.join(", ") })}</Callout>}
      {open ? <SkillDetail id={open} onGone={() => setSearch({})} /> : <SkillList onAdded={onAdded} />}
    </>
  );
}

function SkillList({ onAdded }: { onAdded: (added: Api["ImportedSkills"]) => void }) {
  const [writing, setWriting] = useState(false);
  const importing = useMutation({
    mutationFn: (file: File) =>
      importSkills(file).then(onAdded, (error: Error) => {
        if (!hasStatus(error, 409)) throw error;
        ask({
          title: t("skills.replaceTitle"),
          text: error.message,
          confirm: t("skills.replace"),
          danger: true,
          run: () => importSkills(file, true).then(onAdded),
        });
      }),
    meta: { inline: true },
  });
  const pick = () =>
    pickFiles("files", (picked) => {
      for (const { file } of picked) importing.mutate(file);
    });
  const actions = (
    <div className="flex gap-2">
      <Button icon={Upload} busy={importing.isPending} onClick={pick}>
        {t("skills.import")}
      </Button>
      <Button variant="primary" icon={Plus} onClick={() => setWriting(true)}>
        {t("skills.new")}
      </Button>
    </div>
  );
  return (
    <Section title={t("skills.library")} description={t("skills.libraryText")} action={actions}>
      <Failure error={importing.error} />
      <Loaded query={useQuery(skillsQuery)}>
        {(skills) => (
          <Rows>
            {skills.map((skill) => (
              <SkillRow key={skill.id} skill={skill} />
            ))}
          </Rows>
        )}
      </Loaded>
      {writing && (
        <FileDialog
          title={t("skills.new")}
          path="SKILL.md"
          text={t("skills.template")}
          onSave={(text) => importSkills(text).then(onAdded)}
          onClose={() => setWriting(false)}
        />
      )}
    </Section>
  );
}

function SkillRow({ skill }: { skill: Api["Skill"] }) {
  const audience = useAudienceNames()(skill.sharing.only ?? null);
  const title = (
    <span className="flex flex-wrap items-center gap-x-2">
      {skill.name}
      {skill.shipped && <Badge>{t("skills.shipped")}</Badge>}
      {!skill.sharing.enabled && <Badge tone="warn">{t("ui.off")}</Badge>}
    </span>
  );
  return (
    <LinkRow
      href={`/admin/skills?skill=${skill.id}`}
      title={title}
      description={<span className="line-clamp-2">{skill.description}</span>}
    >
      {skill.sharing.enabled && <span className="max-w-24 truncate text-faint text-sm sm:max-w-40">{audience}</span>}
    </LinkRow>
  );
}
