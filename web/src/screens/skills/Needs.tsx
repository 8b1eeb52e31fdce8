import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Callout, Failure } from "@/ui/Feedback";
import { TextArea } from "@/ui/Field";
import { FormDialog } from "@/ui/forms";
import { addSitePackages, needsQuery } from "./api";

/** Says which Python packages the skill lacks, and adds them to the site's environment. */
export function Needs({ id, version }: { id: string; version: number }) {
  const { data, error, refetch } = useQuery(needsQuery(id, version));
  const [asking, setAsking] = useState(false);
  const [, navigate] = useLocation();
  const names = data ? [...data.listed, ...data.guessed] : [];
  if (names.length === 0) return <Failure error={error} retry={refetch} />;
  const install = async (field: (name: string) => string) => {
    await addSitePackages(field("requirements"));
    navigate("/admin/packages");
  };
  const action = (
    <Button size="sm" onClick={() => setAsking(true)}>
      {t("skills.install")}
    </Button>
  );
  return (
    <>
      <Callout tone="warn" action={action}>
        {t("skills.needs", { names: names.join(", ") })}
      </Callout>
      {asking && (
        <FormDialog
          title={t("skills.installTitle")}
          confirm={t("skills.install")}
          submit={install}
          onClose={() => setAsking(false)}
        >
          <TextArea
            mono
            required
            name="requirements"
            rows={Math.min(names.length + 1, 10)}
            label={t("skills.packages")}
            hint={data?.guessed.length ? t("skills.guessed", { names: data.guessed.join(", ") }) : undefined}
            spellCheck={false}
            defaultValue={names.join("\n")}
          />
        </FormDialog>
      )}
    </>
  );
}
