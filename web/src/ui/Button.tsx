import { Tooltip } from "@base-ui/react/tooltip";
import clsx from "clsx";
import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { t } from "@/i18n";

const variants = {
  primary: "bg-accent text-on-accent hover:bg-accent-hover",
  plain: "border border-line-strong bg-raised text-ink hover:bg-sunken",
  ghost: "text-soft hover:bg-hover hover:text-ink aria-pressed:bg-active data-popup-open:bg-active",
  danger: "bg-bad text-page hover:opacity-90",
};
const sizes = { sm: "h-7 gap-1.5 px-2.5 text-sm", md: "h-9 gap-2 px-3.5" };
const base =
  "inline-flex shrink-0 select-none items-center justify-center whitespace-nowrap rounded-lg font-medium " +
  "transition-colors disabled:pointer-events-none disabled:opacity-45";

interface Look {
  variant?: keyof typeof variants;
  size?: keyof typeof sizes;
}

/** The look of a button, for a link. */
export const buttonClass = ({ variant = "plain", size = "md" }: Look = {}) =>
  clsx(base, variants[variant], sizes[size]);

interface ButtonProps extends ComponentProps<"button">, Look {
  icon?: LucideIcon;
  busy?: boolean;
}

export function Button({ variant, size, icon: Icon, busy, disabled, className, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      disabled={disabled || busy}
      className={clsx(buttonClass({ variant, size }), className)}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

interface IconButtonProps extends ComponentProps<"button"> {
  icon: LucideIcon;
  label: string;
  variant?: Look["variant"];
  small?: boolean;
}

export function IconButton({ icon: Icon, label, variant = "ghost", small, className, ...rest }: IconButtonProps) {
  const size = small ? "size-7 pointer-coarse:size-8" : "size-8 pointer-coarse:size-10";
  return (
    <Tooltip.Trigger
      handle={tooltip}
      payload={label}
      render={
        <button type="button" aria-label={label} className={clsx(base, variants[variant], size, className)} {...rest} />
      }
    >
      <Icon />
    </Tooltip.Trigger>
  );
}

const tooltip = Tooltip.createHandle<string>();

/** One tooltip serves every icon button, so a long chat does not pay for thousands. */
export function Tooltips() {
  return (
    <Tooltip.Root handle={tooltip} disableHoverablePopup>
      {({ payload }) => (
        <Tooltip.Portal>
          <Tooltip.Positioner sideOffset={6} className="z-50">
            <Tooltip.Popup className="rounded-md bg-ink px-2 py-1 font-medium text-page text-xs">
              {payload}
            </Tooltip.Popup>
          </Tooltip.Positioner>
        </Tooltip.Portal>
      )}
    </Tooltip.Root>
  );
}

export function Spinner({ className }: { className?: string }) {
  return <LoaderCircle className={clsx("motion-safe:animate-spin", className)} />;
}

interface CopyProps {
  text: string;
  /** The same for programs that paste formatted text. */
  html?: () => string;
  label?: string;
}

export function CopyButton({ text, html, label = t("ui.copy") }: CopyProps) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    await copyText(text, html?.());
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return <IconButton small icon={copied ? Check : Copy} label={copied ? t("ui.copied") : label} onClick={copy} />;
}

async function copyText(text: string, html?: string) {
  if (isSecureContext && !html) return navigator.clipboard.writeText(text);
  // This way takes two formats, and works over plain HTTP, as on many home networks, which has no clipboard API.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    if (html) event.clipboardData?.setData("text/html", html);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}
