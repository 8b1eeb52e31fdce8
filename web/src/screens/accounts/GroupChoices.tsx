import { useQuery } from "@tanstack/react-query";
import { t } from "@/i18n";
import { groupsQuery } from "@/screens/admin/api";
import { Choices } from "@/screens/admin/Choices";

export function GroupChoices(props: { chosen: string[]; onChange: (chosen: string[]) => void }) {
  return <Choices label={t("accounts.groups")} choices={useQuery(groupsQuery).data ?? []} {...props} />;
}

/** Turns group ids into their names. */
export function useGroupNames() {
  const groups = useQuery(groupsQuery).data ?? [];
  return (ids: string[]) => groups.filter(({ id }) => ids.includes(id)).map(({ name }) => name);
}
