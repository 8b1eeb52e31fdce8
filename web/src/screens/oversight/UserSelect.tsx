import { useQuery } from "@tanstack/react-query";
import { t } from "@/i18n";
import { usersQuery } from "@/screens/admin/api";
import { Select } from "@/ui/Field";

interface UserSelectProps {
  value: string | undefined;
  onChange: (user: string | undefined) => void;
  /** What choosing nobody is called. */
  none: string;
  className?: string;
}

export function UserSelect({ value, onChange, none, className }: UserSelectProps) {
  const users = useQuery(usersQuery).data;
  return (
    <Select
      aria-label={t("oversight.user")}
      value={value ?? ""}
      onChange={({ target }) => onChange(target.value || undefined)}
      className={className}
    >
      <option value="">{none}</option>
      {users?.map(({ id, username }) => (
        <option key={id} value={id}>
          {username}
        </option>
      ))}
    </Select>
  );
}
