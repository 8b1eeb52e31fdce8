import { Switch } from "@base-ui/react/switch";
import clsx from "clsx";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useId } from "react";
import { Link } from "wouter";

export function Section({
  title,
  description,
  action,
  children,
}: {
  title: string;
  description?: string;
  action?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="flex flex-col gap-3">
      <div className="grid grid-cols-[1fr_auto] items-center">
        <h2 className="wrap-anywhere font-semibold text-[0.9375rem] tracking-tight">{title}</h2>
        {action && (
          <div className={clsx("ml-4 flex self-end max-sm:mb-1", description && "sm:row-span-2")}>{action}</div>
        )}
        {description && <p className="col-start-1 mt-0.5 text-soft max-sm:col-end-3">{description}</p>}
      </div>
      {children}
    </section>
  );
}

export const Rows = ({ children }: { children: ReactNode }) => <div className="card divide-y">{children}</div>;

interface RowProps {
  id?: string;
  title: ReactNode;
  description?: ReactNode;
  leading?: ReactNode;
  children?: ReactNode;
}

export function Row({ id, title, description, leading, children }: RowProps) {
  return (
    <div className="flex items-center gap-3 px-4 py-3">
      {leading}
      <div className="wrap-anywhere min-w-0 flex-1">
        <div id={id} className="font-medium">
          {title}
        </div>
        {description && <div className="text-faint text-sm">{description}</div>}
      </div>
      {children}
    </div>
  );
}

export function LinkRow({ href, children, ...row }: RowProps & { href: string }) {
  return (
    <Link
      href={href}
      className="block -outline-offset-2 first:rounded-t-[inherit] last:rounded-b-[inherit] hover:bg-hover"
    >
      <Row {...row}>
        {children}
        <ChevronRight className="text-faint" />
      </Row>
    </Link>
  );
}

interface CardProps {
  name: string;
  badge?: ReactNode;
  description: ReactNode;
  actions: ReactNode;
  children: ReactNode;
}

/** One provider, server or the like: a heading with its actions, above its rows. */
export function Card({ name, badge, description, actions, children }: CardProps) {
  const title = (
    <div className="flex flex-wrap items-center gap-x-2">
      <h3 className="font-semibold">{name}</h3>
      {badge}
    </div>
  );
  return (
    <section aria-label={name} className="card divide-y overflow-hidden">
      <div className="bg-hover/50">
        <Row title={title} description={description}>
          {actions}
        </Row>
      </div>
      {children}
    </section>
  );
}

interface SwitchRowProps extends RowProps {
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
}

export function SwitchRow({ checked, disabled, onChange, ...row }: SwitchRowProps) {
  const id = useId();
  return (
    <Row id={id} {...row}>
      <Switch.Root
        aria-labelledby={id}
        checked={checked}
        disabled={disabled}
        onCheckedChange={onChange}
        className="flex h-6 w-10 shrink-0 cursor-pointer rounded-full bg-line-strong p-0.5 transition-colors data-disabled:cursor-default data-checked:bg-accent data-disabled:opacity-45"
      >
        <Switch.Thumb className="size-5 rounded-full bg-paper shadow-card transition-transform data-checked:translate-x-4" />
      </Switch.Root>
    </Row>
  );
}
