import { useId } from "react";

interface SegmentedProps<T extends string> {
  label: string;
  value: T | undefined;
  options: Partial<Record<T, string>>;
  onChange: (value: T) => void;
}

export function Segmented<T extends string>({ label, value, options, onChange }: SegmentedProps<T>) {
  const name = useId();
  return (
    <div role="radiogroup" aria-label={label} className="inline-flex shrink-0 rounded-lg bg-active p-0.5">
      {(Object.keys(options) as T[]).map((option) => (
        <label
          key={option}
          className="relative flex h-7 flex-1 items-center justify-center whitespace-nowrap rounded-md px-3 font-medium text-sm text-soft has-checked:bg-raised has-checked:text-ink has-checked:shadow-card"
        >
          <input
            type="radio"
            name={name}
            checked={option === value}
            onChange={() => onChange(option)}
            className="absolute inset-0 size-full cursor-pointer appearance-none rounded-md"
          />
          {options[option]}
        </label>
      ))}
    </div>
  );
}
