import { t } from "@/i18n";
import { TextField } from "@/ui/Field";

/** Form fields named `username` and `password`. */
export function Credentials({ isNew, autoFocus = true }: { isNew?: boolean; autoFocus?: boolean }) {
  return (
    <>
      <TextField
        name="username"
        label={t("auth.username")}
        autoComplete="username"
        autoCapitalize="none"
        required
        autoFocus={autoFocus}
      />
      <TextField
        name="password"
        label={t("auth.password")}
        hint={isNew && t("auth.passwordHint")}
        type="password"
        autoComplete={isNew ? "new-password" : "current-password"}
        required
      />
    </>
  );
}
