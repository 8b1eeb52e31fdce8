import { useQuery } from "@tanstack/react-query";
import { modelsQuery } from "@/api/session";
import { Select } from "@/ui/Field";

interface ModelSelectProps {
  label: string;
  /** The name of the choice that is no model. */
  none: string;
  value?: string | null;
  except?: string[];
  onChange: (model: string | null) => void;
}

export function ModelSelect({ label, none, value, except = [], onChange }: ModelSelectProps) {
  const models = useQuery(modelsQuery).data?.filter(({ id }) => !except.includes(id));
  return (
    <Select
      aria-label={label}
      value={value ?? ""}
      onChange={(event) => onChange(event.target.value || null)}
      className="w-40 sm:w-60"
    >
      <option value="">{none}</option>
      {models?.map(({ id }) => (
        <option key={id}>{id}</option>
      ))}
    </Select>
  );
}
