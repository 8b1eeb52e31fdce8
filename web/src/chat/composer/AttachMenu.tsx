import { Library, Paperclip } from "lucide-react";
import { lazy, useState } from "react";
import { t } from "@/i18n";
import { Boundary } from "@/ui/Boundary";
import { IconButton } from "@/ui/Button";
import { Menu, MenuItem } from "@/ui/Menu";
import { pickFiles } from "@/workspace/picked";
import { attach } from "./drafts";

const AttachDialog = lazy(() => import("../elsewhere/AttachDialog"));

export function AttachMenu({ draft }: { draft: string }) {
  const [browsing, setBrowsing] = useState(false);
  const add = (picked: Parameters<typeof attach>[1]) => attach(draft, picked);
  return (
    <>
      <Menu side="top" align="start" trigger={<IconButton icon={Paperclip} label={t("composer.attach")} />}>
        <MenuItem icon={Paperclip} onClick={() => pickFiles("files", add)}>
          {t("composer.fromDevice")}
        </MenuItem>
        <MenuItem icon={Library} onClick={() => setBrowsing(true)}>
          {t("composer.fromElsewhere")}
        </MenuItem>
      </Menu>
      <Boundary fallback={false}>
        {browsing && <AttachDialog except={draft} onPicked={add} onClose={() => setBrowsing(false)} />}
      </Boundary>
    </>
  );
}
