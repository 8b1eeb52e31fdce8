import { useQuery } from "@tanstack/react-query";
import { groupsQuery } from "@/admin/api";
import { t } from "@/i18n";
import { Choices } from "./Choices";

export function GroupChoices(props: { chosen: string[]; onChange: (chosen: string[]) => void }) {
  return <Choices label={t("accounts.groups")} choices={useQuery(groupsQuery).data ?? []} {...props} />;
}

/** Turns group ids into their names. */
export function useGroupNames() {
  const groups = useQuery(groupsQuery).data ?? [];
  return (ids: string[]) => groups.filter(({ id }) => ids.includes(id)).map(({ name }) => name);
}
