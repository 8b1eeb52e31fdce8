import clsx from "clsx";
import { ChevronDown } from "lucide-react";
import { type ComponentProps, type ReactNode, useId } from "react";

// 16 px on touch screens, below which iOS zooms in on focus.
export const controlClass =
  "w-full rounded-lg border border-line-strong bg-raised px-3 pointer-coarse:text-[1rem] " +
  "focus-visible:-outline-offset-1 disabled:bg-sunken disabled:text-faint";

interface Labelled {
  label: string;
  hint?: ReactNode;
  className?: string;
}

type Wiring = { id: string; "aria-describedby"?: string };

function Field({ label, hint, className, children }: Labelled & { children: (wiring: Wiring) => ReactNode }) {
  const id = useId();
  return (
    <div className={clsx("flex min-w-0 flex-col gap-1.5", className)}>
      <label htmlFor={id} className="font-medium text-sm">
        {label}
      </label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="text-faint text-sm">
          {hint}
        </p>
      )}
    </div>
  );
}

export function TextField({
  label,
  hint,
  className,
  unit,
  ...rest
}: Labelled & ComponentProps<"input"> & { unit?: string }) {
  return (
    <Field label={label} hint={hint} className={className}>
      {(wiring) => (
        <div className="relative flex items-center">
          <input className={clsx(controlClass, "h-9", unit && "pr-14")} {...wiring} {...rest} />
          {unit && <span className="pointer-events-none absolute right-3 text-faint text-sm">{unit}</span>}
        </div>
      )}
    </Field>
  );
}

export function TextArea({
  label,
  hint,
  className,
  mono,
  ...rest
}: Labelled & ComponentProps<"textarea"> & { mono?: boolean }) {
  return (
    <Field label={label} hint={hint} className={className}>
      {(wiring) => (
        <textarea rows={4} className={clsx(controlClass, "py-2", mono && "font-mono text-sm")} {...wiring} {...rest} />
      )}
    </Field>
  );
}

export function Select({ className, ...rest }: ComponentProps<"select">) {
  return (
    <div className={clsx("relative flex items-center", className)}>
      <select className={clsx(controlClass, "h-9 appearance-none truncate pr-9")} {...rest} />
      <ChevronDown className="pointer-events-none absolute right-3 text-faint" />
    </div>
  );
}

export function SelectField({ label, hint, className, ...rest }: Labelled & ComponentProps<"select">) {
  return (
    <Field label={label} hint={hint} className={className}>
      {(wiring) => <Select {...wiring} {...rest} />}
    </Field>
  );
}

export function Checkbox({ label, className, ...rest }: { label: ReactNode } & ComponentProps<"input">) {
  return (
    <label className={clsx("flex min-h-7 min-w-0 items-center gap-2.5", className)}>
      <input type="checkbox" className="size-4 shrink-0 accent-accent" {...rest} />
      {label}
    </label>
  );
}

/** A form whose fields are read on submit. */
export function Form({
  onSubmit,
  onChange,
  className,
  children,
}: {
  onSubmit: (field: (name: string) => string, form: HTMLFormElement) => void;
  onChange?: () => void;
  className?: string;
  children: ReactNode;
}) {
  return (
    <form
      onChange={onChange}
      className={clsx("flex flex-col gap-4", className)}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        const data = new FormData(event.currentTarget);
        onSubmit((name) => String(data.get(name) ?? ""), event.currentTarget);
      }}
    >
      {children}
    </form>
  );
}
