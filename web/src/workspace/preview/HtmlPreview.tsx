import { useQuery } from "@tanstack/react-query";
import { Loaded } from "@/ui/Feedback";
import { stateQuery } from "../api";
import type { FileProps } from "../FileView";
import LivePreview from "./LivePreview";

/** Any file may be one that the page loads, so every change of the workspace reloads it. */
export default function HtmlPreview({ chat, path, at }: FileProps) {
  return (
    <Loaded query={useQuery(stateQuery(chat))}>
      {({ checkpoint }) => (
        <LivePreview chat={chat} source={{ page: path, checkpoint: at }} version={at ?? checkpoint} />
      )}
    </Loaded>
  );
}
