import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { Link } from "wouter";
import { type Api, api, hasStatus, ok } from "@/api/client";
import { enter } from "@/api/session";
import { ssoProblem } from "@/api/ssoProblem";
import { fromServer, t } from "@/i18n";
import { keepDeepLink } from "@/lib/address";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/Feedback";
import { Form, TextField } from "@/ui/Field";
import { Credentials } from "./Credentials";
import { Frame } from "./Frame";

const CODE_NEEDED = 428;

export default function Login({ session: { site, sso, sign_up } }: { session: Api["Session"] }) {
  const [proven, setProven] = useState<Api["Credentials"]>();
  const logIn = useMutation({
    mutationFn: (body: Api["Credentials"]) => ok(api.POST("/login", { body })),
    onSuccess: enter,
    onError: (error, body) => hasStatus(error, CODE_NEEDED) && setProven(body),
    meta: { inline: true },
  });
  const signOn = useMutation({
    mutationFn: () => ok(api.POST("/sso/start")),
    onSuccess: ({ url }) => {
      keepDeepLink();
      location.assign(url);
    },
  });
  useEffect(() => {
    document.title = site.name;
  }, [site.name]);
  const ending = (
    <>
      <Failure error={hasStatus(logIn.error, CODE_NEEDED) ? null : logIn.error} />
      <Button type="submit" variant="primary" busy={logIn.isPending} className="mt-1">
        {t("auth.logIn")}
      </Button>
    </>
  );

  if (proven) {
    return (
      <Frame title={t("auth.codeTitle")} text={t("auth.codeText")}>
        <Form key="code" onSubmit={(field) => logIn.mutate({ ...proven, code: field("code") })}>
          <TextField name="code" label={t("auth.code")} autoComplete="one-time-code" required autoFocus />
          {ending}
          <Button variant="ghost" onClick={() => location.reload()}>
            {t("ui.back")}
          </Button>
        </Form>
      </Frame>
    );
  }
  return (
    <Frame title={t("auth.loginTitle", { site: site.name })}>
      {logIn.isIdle && <Failure error={ssoProblem && new Error(fromServer(ssoProblem.message))} />}
      {sso && (
        <>
          <Button busy={signOn.isPending} onClick={() => signOn.mutate()}>
            <span className="truncate">{t("auth.continueWith", { name: sso })}</span>
          </Button>
          <p className="flex items-center gap-3 text-faint text-sm before:flex-1 before:border-line before:border-t after:flex-1 after:border-line after:border-t">
            {t("auth.or")}
          </p>
        </>
      )}
      <Form onSubmit={(field) => logIn.mutate({ username: field("username"), password: field("password") })}>
        <Credentials />
        {ending}
      </Form>
      {sign_up !== "closed" && (
        <Link href="/join" className="self-center text-soft underline">
          {t("auth.joinTitle")}
        </Link>
      )}
    </Frame>
  );
}
