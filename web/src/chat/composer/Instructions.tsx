import { ScrollText } from "lucide-react";
import { useState } from "react";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Form, TextArea } from "@/ui/Field";
import type { OptionsProps } from "./Composer";

export function Instructions({ options, onOptions }: OptionsProps) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <IconButton
        icon={ScrollText}
        label={t("composer.instructionsTitle")}
        onClick={() => setOpen(true)}
        className={options.instructions ? "*:text-accent" : undefined}
      />
      {open && (
        <Dialog
          sticky
          width="md"
          title={t("composer.instructionsTitle")}
          description={t("composer.instructionsText")}
          onClose={close}
        >
          <Form onSubmit={async (field) => (await onOptions({ instructions: field("instructions") })) && close()}>
            <TextArea
              name="instructions"
              rows={7}
              label={t("composer.instructions")}
              defaultValue={options.instructions}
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
