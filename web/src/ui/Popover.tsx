import { Popover as Base } from "@base-ui/react/popover";
import clsx from "clsx";
import type { ReactElement, ReactNode } from "react";

interface PopoverProps {
  trigger: ReactElement;
  title: string;
  wide?: boolean;
  children: ReactNode;
}

export function Popover({ trigger, title, wide, children }: PopoverProps) {
  return (
    <Base.Root>
      <Base.Trigger render={trigger} />
      <Base.Portal>
        <Base.Positioner
          side="top"
          align={wide ? "start" : "center"}
          sideOffset={8}
          collisionPadding={8}
          className="z-40"
        >
          <Base.Popup
            className={clsx(
              "floating max-h-(--available-height) max-w-(--available-width) overflow-y-auto p-4",
              wide ? "w-100" : "w-80",
            )}
          >
            <Base.Title className="mb-2 font-semibold">{title}</Base.Title>
            {children}
          </Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </Base.Root>
  );
}
