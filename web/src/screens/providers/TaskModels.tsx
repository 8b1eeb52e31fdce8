import { useQuery } from "@tanstack/react-query";
import { useId } from "react";
import { t } from "@/i18n";
import { editSettings, settingsQuery } from "@/screens/admin/api";
import { TextField } from "@/ui/Field";
import { FormCard } from "@/ui/forms";
import { Section } from "@/ui/Settings";
import { providersQuery } from "./api";

const TASKS = ["title", "summary", "embedding", "image", "transcription"] as const;

export function TaskModels() {
  const list = useId();
  const { task_models: saved, images } = useQuery(settingsQuery).data ?? {};
  const providers = useQuery(providersQuery).data ?? [];
  if (!saved) return null;
  const submit = (field: (name: string) => string) =>
    editSettings({
      task_models: Object.fromEntries(TASKS.map((task) => [task, field(task).trim() || null])),
      ...(images?.enabled && { images: { per_turn: Number(field("per_turn")) } }),
    });
  const isGone = (id?: string | null) =>
    id && !providers.some(({ name }) => id.toLowerCase().startsWith(`${name.toLowerCase()}/`));
  return (
    <Section title={t("providers.tasks")} description={t("providers.tasksText")}>
      <FormCard submit={submit}>
        <div className="grid gap-4 sm:grid-cols-2">
          {TASKS.map((task) => (
            <TextField
              key={`${task} ${saved[task]}`}
              name={task}
              list={list}
              autoComplete="off"
              autoCapitalize="none"
              spellCheck={false}
              label={t(`providers.task_${task}`)}
              hint={
                isGone(saved[task])
                  ? t("providers.taskGone")
                  : task === "image" && saved.image && !images?.enabled && t("providers.imagesOff")
              }
              placeholder={t(task === "title" || task === "summary" ? "providers.chatsOwn" : "providers.noModel")}
              defaultValue={saved[task] ?? ""}
            />
          ))}
          {images?.enabled && (
            <TextField
              key={images.per_turn}
              name="per_turn"
              type="number"
              min={1}
              max={255}
              required
              label={t("providers.imagesPerTurn")}
              defaultValue={images.per_turn}
            />
          )}
        </div>
        <datalist id={list}>
          {providers
            .flatMap(({ name, models }) => models.map((model) => `${name}/${model.name}`))
            .map((id) => (
              <option key={id} value={id} />
            ))}
        </datalist>
      </FormCard>
    </Section>
  );
}
