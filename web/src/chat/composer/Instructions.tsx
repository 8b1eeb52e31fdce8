import { ScrollText } from "lucide-react";
import { useState } from "react";
import type { Api } from "@/api/client";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Form, TextArea, TextField } from "@/ui/Field";
import type { OptionsProps } from "./Composer";

export function Instructions({ options, onOptions, model }: OptionsProps & { model?: Api["Model"] }) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  const save = async (field: (name: string) => string) => {
    const temperature = field("temperature") === "" ? null : Number(field("temperature"));
    if (await onOptions({ instructions: field("instructions"), temperature })) close();
  };
  return (
    <>
      <IconButton
        icon={ScrollText}
        label={t("composer.instructionsTitle")}
        onClick={() => setOpen(true)}
        className={options.instructions || options.temperature != null ? "*:text-accent" : undefined}
      />
      {open && (
        <Dialog
          sticky
          width="md"
          title={t("composer.instructionsTitle")}
          description={t("composer.instructionsText")}
          onClose={close}
        >
          <Form onSubmit={save}>
            <TextArea
              name="instructions"
              rows={7}
              label={t("composer.instructions")}
              defaultValue={options.instructions}
            />
            <TextField
              name="temperature"
              type="number"
              min={0}
              max={2}
              step="any"
              label={t("composer.temperature")}
              hint={t(model?.takes_temperature === false ? "composer.noTemperature" : "composer.temperatureHint")}
              placeholder={t("composer.effort_auto")}
              defaultValue={options.temperature ?? ""}
            />
            <DialogActions>
              <Button onClick={close}>{t("ui.cancel")}</Button>
              <Button type="submit" variant="primary">
                {t("ui.save")}
              </Button>
            </DialogActions>
          </Form>
        </Dialog>
      )}
    </>
  );
}
