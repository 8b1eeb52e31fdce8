import mark from "./mark.svg";

export function Logo({ src = mark, size = 22 }: { src?: string; size?: number }) {
  return <img src={src} alt="" width={size} height={size} className="shrink-0 rounded-[22%]" />;
}
