import mark from "./mark.svg";

export function Logo({ size = 22 }: { size?: number }) {
  return <img src={mark} alt="" width={size} height={size} />;
}

export function Avatar({ name }: { name: string }) {
  return (
    <span
      aria-hidden
      data-initial={[...name][0]}
      className="flex size-7 shrink-0 items-center justify-center rounded-full bg-accent-wash font-semibold text-accent text-xs uppercase before:content-[attr(data-initial)]"
    />
  );
}
