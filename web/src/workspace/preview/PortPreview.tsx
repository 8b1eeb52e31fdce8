import { useQuery } from "@tanstack/react-query";
import { Unplug } from "lucide-react";
import { t } from "@/i18n";
import { Empty, Loaded } from "@/ui/Feedback";
import { computerQuery } from "../computer/api";
import LivePreview from "./LivePreview";

export default function PortPreview({ chat, port }: { chat: string; port: number }) {
  return (
    <Loaded query={useQuery(computerQuery(chat))}>
      {({ ports }) =>
        ports.includes(port) ? (
          <LivePreview chat={chat} source={{ port }} />
        ) : (
          <Empty
            icon={Unplug}
            title={t("preview.notListening", { port: String(port) })}
            text={t("preview.notListeningText")}
          />
        )
      }
    </Loaded>
  );
}
