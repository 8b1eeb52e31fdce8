import mark from "./mark.svg";

export function Logo({ size = 22 }: { size?: number }) {
  return <img src={mark} alt="" width={size} height={size} />;
}
