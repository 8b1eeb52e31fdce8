import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { useLocationProperty } from "wouter/use-browser-location";
import { type Api, api, hasStatus, ok } from "@/api/client";
import { enter, useSite } from "@/api/session";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Callout, Failure } from "@/ui/Feedback";
import { Form } from "@/ui/Field";
import { Credentials } from "./Credentials";
import { Frame } from "./Frame";

export default function Join({ session }: { session: Api["Session"] }) {
  // Opening another link in this tab changes only the fragment, which loads no new page.
  const invitation = useLocationProperty(() => location.hash.slice(1));
  return <Application key={invitation} invitation={invitation || null} signUp={session.sign_up} />;
}

function Application({ invitation, signUp }: { invitation: string | null; signUp: Api["SignUp"] }) {
  const site = useSite().name;
  const check = useQuery({
    queryKey: ["invitation", invitation],
    queryFn: () => ok(api.POST("/signup/check", { body: { invitation: invitation ?? "" } })).then(() => true),
    enabled: !!invitation,
  });
  const dead = hasStatus(check.error, 403);
  const join = useMutation({
    mutationFn: (body: Api["Application"]) => ok(api.POST("/signup", { body })),
    onSuccess: (session) => session && enter(session),
    meta: { inline: true },
  });
  const closed = !invitation && signUp === "closed";
  const waiting = join.isSuccess && !join.data;
  return (
    <Frame title={t("auth.joinTitle")} text={check.isSuccess ? t("auth.invited", { site }) : undefined}>
      {closed && <Callout>{t("auth.closed")}</Callout>}
      {waiting && <Callout tone="good">{t("auth.waiting")}</Callout>}
      {dead && <Failure error={check.error} />}
      {!closed && !waiting && !dead && (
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
