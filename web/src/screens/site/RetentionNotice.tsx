import "./texts";
import { useSite } from "@/api/session";
import { t } from "@/i18n";
import { Callout } from "@/ui/Feedback";

/** For the people whose chats it deletes. */
export function RetentionNotice() {
  const { retention } = useSite();
  if (!retention?.days) return null;
  return (
    <Callout>
      {t("site.notice", { count: retention.days })} {retention.keep_pinned && t("site.noticePinned")}
    </Callout>
  );
}
