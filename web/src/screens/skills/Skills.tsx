import { useMutation, useQuery } from "@tanstack/react-query";
import { Plus, Upload } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "wouter";
import { type Api, hasStatus } from "@/api/client";
import { t } from "@/i18n";
import { useAudienceNames } from "@/screens/admin/Audience";
import { Button } from "@/ui/Button";
import { Badge, Callout, Failure, Loaded } from "@/ui/Feedback";
import { LinkRow, Rows, Section } from "@/ui/Settings";
import { type Picked, pickFiles } from "@/workspace/picked";
import { importSkills, planImport, skillsQuery } from "./api";
import { FileDialog } from "./FileDialog";
import { type Clash, ReplaceDialog } from "./ReplaceDialog";
import { SkillDetail } from "./SkillDetail";

type Imported = Api["ImportedSkills"];

export default function Skills() {
  const [search, setSearch] = useSearchParams();
  const [skipped, setSkipped] = useState<string[]>([]);
  const open = search.get("skill");
  const onAdded = ({ items, skipped }: Imported, stay = false) => {
    setSkipped(skipped);
    if (!stay && items.length === 1 && items[0]) setSearch({ skill: items[0].id });
  };
  return (
    <>
      {skipped.length > 0 && <Callout tone="warn">{t("skills.skipped", { names: skipped.join(", ") })}</Callout>}
      {open ? <SkillDetail id={open} onGone={() => setSearch({})} /> : <SkillList onAdded={onAdded} />}
    </>
  );
}

type Show = (clash?: Clash) => void;

/** Gives nothing if the admin cancels. */
async function importOrAsk(file: File, show: Show) {
  try {
    return await importSkills(file);
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    const plan = await planImport(file);
    return new Promise<Imported | undefined>((settle) => show({ file, plan, settle })).finally(show);
  }
}

/** One at a time, since each may need an answer. */
async function importEach(picked: Picked[], show: Show) {
  const added: Imported = { items: [], skipped: [] };
  const failures: Error[] = [];
  for (const { file } of picked) {
    try {
      const one = await importOrAsk(file, show);
      added.items.push(...(one?.items ?? []));
      added.skipped.push(...(one?.skipped ?? []));
    } catch (error) {
      failures.push(new Error(`${file.name}: ${(error as Error).message}`));
    }
  }
  return { added, failures };
}

function SkillList({ onAdded }: { onAdded: (added: Imported, stay?: boolean) => void }) {
  const [writing, setWriting] = useState(false);
  const [clash, setClash] = useState<Clash>();
  const importing = useMutation({
    mutationFn: (picked: Picked[]) => importEach(picked, setClash),
    onSuccess: ({ added, failures }) => onAdded(added, failures.length > 0),
  });
  const pick = () => pickFiles("files", importing.mutate);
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
      {importing.data?.failures.map((error, index) => (
        <Failure key={index} error={error} />
      ))}
      <Loaded query={useQuery(skillsQuery)}>
        {(skills) => (
          <Rows>
            {skills.map((skill) => (
              <SkillRow key={skill.id} skill={skill} />
            ))}
          </Rows>
        )}
      </Loaded>
      {clash && <ReplaceDialog {...clash} />}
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
