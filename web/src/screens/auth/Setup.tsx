import { useMutation, useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { useState } from "react";
import { Link } from "wouter";
import { useLocationProperty } from "wouter/use-browser-location";
import { type Api, api, ok } from "@/api/client";
import { modelsQuery, sessionQuery, setSession } from "@/api/session";
import { t } from "@/i18n";
import { navigate } from "@/lib/address";
import { sandboxQuery, settingsQuery, useEditSettings } from "@/screens/admin/api";
import { CommandSwitches, RoomySwitch } from "@/screens/admin/Commands";
import { SelfCheck } from "@/screens/admin/SelfCheck";
import { AddProvider } from "@/screens/providers/AddProvider";
import { Button, buttonClass } from "@/ui/Button";
import { Failure, Loaded } from "@/ui/Feedback";
import { Form, TextField } from "@/ui/Field";
import { Rows, SwitchRow } from "@/ui/Settings";
import { Credentials } from "./Credentials";
import { Frame } from "./Frame";

const steps = ["account", "model", "sandbox"] as const;

/** The step follows from what exists, so a reload goes on from the same place. */
export default function Setup() {
  const loggedIn = !!useQuery(sessionQuery).data?.user;
  const hasModel = !!useQuery({ ...modelsQuery, enabled: loggedIn }).data?.length;
  const [skipped, setSkipped] = useState(false);
  const step = !loggedIn ? "account" : hasModel || skipped ? "sandbox" : "model";
  const progress = (
    <ol className="grid grid-cols-3 gap-2">
      {steps.map((name, index) => (
        <li
          key={name}
          aria-current={name === step ? "step" : undefined}
          className="text-faint text-sm aria-[current]:font-medium aria-[current]:text-ink"
        >
          <div className={clsx("mb-2 h-1 rounded-full", index <= steps.indexOf(step) ? "bg-accent" : "bg-active")} />
          {t(`auth.${name}`)}
        </li>
      ))}
    </ol>
  );
  return (
    <Frame title={t(`auth.${step}Title`)} text={t(`auth.${step}Text`)} progress={progress}>
      {step === "account" && <Account />}
      {step === "model" && (
        <>
          <AddProvider />
          <Button variant="ghost" className="self-center" onClick={() => setSkipped(true)}>
            {t("auth.later")}
          </Button>
        </>
      )}
      {step === "sandbox" && <Sandbox />}
    </Frame>
  );
}

function Account() {
  const token = useLocationProperty(() => location.hash.slice(1));
  const setUp = useMutation({
    mutationFn: (body: Api["Setup"]) => ok(api.POST("/setup", { body })),
    onSuccess: (session) => {
      navigate("/setup", { replace: true });
      setSession(session);
    },
    meta: { inline: true },
  });
  return (
    <Form
      onSubmit={(field) =>
        setUp.mutate({
          token: token || field("link").trim().replace(/.*#/, ""),
          username: field("username"),
          password: field("password"),
        })
      }
    >
      {!token && <TextField name="link" label={t("auth.link")} hint={t("auth.linkHint")} autoComplete="off" required />}
      <Credentials isNew autoFocus={!!token} />
      <Failure error={setUp.error} />
      <Button type="submit" variant="primary" busy={setUp.isPending} className="mt-1">
        {t("auth.createAccount")}
      </Button>
    </Form>
  );
}

function Sandbox() {
  const edit = useEditSettings();
  const sound = useQuery(sandboxQuery).data?.ok;
  return (
    <>
      <SelfCheck folded />
      <Loaded query={useQuery(settingsQuery)}>
        {({ commands, web }) => (
          <Rows>
            <CommandSwitches commands={commands} locked={!sound && !commands.enabled} />
            <RoomySwitch commands={commands} />
            <SwitchRow
              title={t("research.enable")}
              description={t("research.enableText")}
              checked={web.enabled}
              onChange={(enabled) => edit.mutate({ web: { enabled } })}
            />
          </Rows>
        )}
      </Loaded>
      <Link href="/" replace className={buttonClass({ variant: "primary" })}>
        {t("auth.finish")}
      </Link>
    </>
  );
}
