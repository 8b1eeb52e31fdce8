import "./texts";
import { useMutation, useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { api, ok, rawBody, refresh } from "@/api/client";
import { useSite } from "@/api/session";
import { t } from "@/i18n";
import { editSettings, settingsQuery } from "@/screens/admin/api";
import { Button, IconButton } from "@/ui/Button";
import { Loaded } from "@/ui/Feedback";
import { TextArea, TextField } from "@/ui/Field";
import { FormCard } from "@/ui/forms";
import { Logo } from "@/ui/Logo";
import { Row, Rows, Section } from "@/ui/Settings";
import { pickFiles } from "@/workspace/picked";

const SIDE = 512;

/** The server takes only a square PNG, so the browser makes one of whatever it can draw. */
async function squarePng(file: File): Promise<Blob> {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  try {
    await image.decode();
    const canvas = new OffscreenCanvas(SIDE, SIDE);
    const scale = SIDE / Math.max(image.width, image.height);
    const [width, height] = [image.width * scale, image.height * scale];
    canvas.getContext("2d")?.drawImage(image, (SIDE - width) / 2, (SIDE - height) / 2, width, height);
    return await canvas.convertToBlob();
  } catch {
    throw new Error(t("site.notAPicture"));
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

export default function Identity() {
  return (
    <Loaded query={useQuery(settingsQuery)}>
      {({ site }) => (
        <>
          <Section title={t("site.look")} description={t("site.lookText")}>
            <FormCard submit={(field) => editSettings({ site: { name: field("name") } })}>
              <TextField
                key={site.name}
                name="name"
                label={t("site.name")}
                required
                maxLength={40}
                defaultValue={site.name}
              />
            </FormCard>
            <LogoRow />
          </Section>
          <Section title={t("shell.announcement")} description={t("site.announcementText")}>
            <FormCard submit={(field) => editSettings({ site: { announcement: field("text") } })}>
              <TextArea
                key={site.announcement}
                name="text"
                rows={3}
                label={t("site.message")}
                hint={t("site.messageHint")}
                defaultValue={site.announcement}
              />
            </FormCard>
          </Section>
        </>
      )}
    </Loaded>
  );
}

function LogoRow() {
  const { logo } = useSite();
  const change = useMutation({
    mutationFn: async (file?: File) =>
      ok(file ? api.PUT("/admin/logo", rawBody(await squarePng(file))) : api.DELETE("/admin/logo")),
    onSuccess: () => refresh("session"),
  });
  return (
    <Rows>
      <Row title={t("site.logo")} description={t("site.logoText")} leading={<Logo src={logo} size={36} />}>
        <Button
          size="sm"
          busy={change.isPending}
          onClick={() => pickFiles("file", ([picked]) => picked && change.mutate(picked.file))}
        >
          {t("site.choose")}
        </Button>
        {logo && <IconButton icon={Trash2} label={t("site.removeLogo")} onClick={() => change.mutate(undefined)} />}
      </Row>
    </Rows>
  );
}
