import { language, languages, t } from "@/i18n";
import { type Language, usePreferences } from "@/lib/preferences";
import { Select } from "@/ui/Field";

export function LanguageSelect() {
  const choose = (chosen: Language) => {
    usePreferences.setState({ language: chosen });
    location.reload();
  };
  return (
    <Select
      aria-label={t("settings.language")}
      value={language}
      onChange={(event) => choose(event.target.value as Language)}
    >
      {Object.entries(languages).map(([code, name]) => (
        <option key={code} value={code} lang={code}>
          {name}
        </option>
      ))}
    </Select>
  );
}
