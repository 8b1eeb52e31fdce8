import { Menu as Base } from "@base-ui/react/menu";
import clsx from "clsx";
import { Check, type LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

interface MenuProps {
  trigger: ReactElement;
  side?: "top" | "bottom";
  align?: "start" | "end";
  className?: string;
  children: ReactNode;
}

export function Menu({ trigger, side, align = "end", className, children }: MenuProps) {
  return (
    <Base.Root modal={false}>
      <Base.Trigger render={trigger} />
      <Base.Portal>
        <Base.Positioner side={side} align={align} sideOffset={6} collisionPadding={8} className="z-40">
          <Base.Popup className={clsx("floating max-h-(--available-height) min-w-48 overflow-y-auto p-1", className)}>
            {children}
          </Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </Base.Root>
  );
}

export const itemClass =
  "flex min-h-8 cursor-default select-none items-center gap-2.5 rounded-lg px-2.5 py-1 outline-none " +
  "pointer-coarse:min-h-10 data-highlighted:bg-active data-disabled:opacity-45";

interface ItemProps {
  icon: LucideIcon;
  onClick?: () => void;
  /** Makes the item a download of this address. */
  download?: string;
  danger?: boolean;
  children: ReactNode;
}

export function MenuItem({ icon: Icon, onClick, download, danger, children }: ItemProps) {
  return (
    <Base.Item
      className={clsx(itemClass, danger && "text-bad")}
      onClick={onClick}
      render={download ? (props) => <a {...props} href={download} download /> : undefined}
    >
      <Icon className={clsx(!danger && "text-faint")} />
      {children}
    </Base.Item>
  );
}

export const MenuSeparator = () => <Base.Separator className="-mx-1 my-1 border-t" />;

export const MenuChoices = Base.RadioGroup;

export function MenuChoice({ value, label, children }: { value: string; label?: string; children: ReactNode }) {
  return (
    <Base.RadioItem value={value} label={label} closeOnClick className={itemClass}>
      <span className="min-w-0 flex-1">{children}</span>
      <Base.RadioItemIndicator render={<Check className="text-accent" />} />
    </Base.RadioItem>
  );
}
