import { useMutation } from "@tanstack/react-query";
import { Link } from "wouter";
import { type Api, api, ok } from "@/api/client";
import { enter } from "@/api/session";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Callout, Failure } from "@/ui/Feedback";
import { Form } from "@/ui/Field";
import { Credentials } from "./Credentials";
import { Frame } from "./Frame";

export default function Join({ session: { sign_up } }: { session: Api["Session"] }) {
  const invitation = location.hash.slice(1) || null;
  const join = useMutation({
    mutationFn: (body: Api["Application"]) => ok(api.POST("/signup", { body })),
    onSuccess: (session) => session && enter(session),
    meta: { inline: true },
  });
  const closed = !invitation && sign_up === "closed";
  const waiting = join.isSuccess && !join.data;
  return (
    <Frame title={t("auth.joinTitle")} text={invitation ? t("auth.invited") : undefined}>
      {closed && <Callout>{t("auth.closed")}</Callout>}
      {waiting && <Callout tone="good">{t("auth.waiting")}</Callout>}
      {!closed && !waiting && (
        <Form
          onSubmit={(field) => join.mutate({ username: field("username"), password: field("password"), invitation })}
        >
          <Credentials isNew />
          <Failure error={join.error} />
          <Button type="submit" variant="primary" busy={join.isPending} className="mt-1">
            {t("auth.createAccount")}
          </Button>
        </Form>
      )}
      <Link href="/login" className="self-center text-soft underline">
        {t("auth.haveAccount")}
      </Link>
    </Frame>
  );
}
