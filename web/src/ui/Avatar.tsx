export function Avatar({ name }: { name: string }) {
  return (
    <span
      aria-hidden
      data-initial={[...name][0]}
      className="flex size-7 shrink-0 items-center justify-center rounded-full bg-accent-wash font-semibold text-accent text-xs uppercase before:content-[attr(data-initial)]"
    />
  );
}
