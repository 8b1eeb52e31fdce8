import { useMutation } from "@tanstack/react-query";
import { useEffect } from "react";
import { type Api, api, ok, queries } from "@/api/client";
import { setSession } from "@/api/session";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/Feedback";
import { Form, TextField } from "@/ui/Field";
import { Frame } from "./Frame";

export default function Login() {
  const logIn = useMutation({
    mutationFn: (body: Api["Credentials"]) => ok(api.POST("/login", { body })),
    onSuccess: (session) => {
      // Whoever was here before may have been someone else.
      queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "session" });
      setSession(session);
    },
    meta: { inline: true },
  });
  useEffect(() => {
    document.title = "Bulkhead";
  }, []);
  return (
    <Frame title={t("auth.loginTitle")}>
      <Form onSubmit={(field) => logIn.mutate({ username: field("username"), password: field("password") })}>
        <TextField
          name="username"
          label={t("auth.username")}
          autoComplete="username"
          autoCapitalize="none"
          required
          autoFocus
        />
        <TextField
          name="password"
          label={t("auth.password")}
          type="password"
          autoComplete="current-password"
          required
        />
        <Failure error={logIn.error} />
        <Button type="submit" variant="primary" busy={logIn.isPending} className="mt-1">
          {t("auth.logIn")}
        </Button>
      </Form>
    </Frame>
  );
}
