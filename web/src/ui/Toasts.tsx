import { Toast } from "@base-ui/react/toast";
import { X } from "lucide-react";
import { t } from "@/i18n";
import { buttonClass } from "./Button";
import { tones } from "./Feedback";

const manager = Toast.createToastManager();

export function toast(title: string, action?: { label: string; run: () => void }) {
  const id: string = manager.add({
    title,
    timeout: action ? 10_000 : 4000,
    actionProps: action && {
      children: action.label,
      onClick: () => {
        manager.close(id);
        action.run();
      },
    },
  });
}

export function toastError(error: Error) {
  manager.add({ id: error.message, title: error.message, type: "bad", timeout: 10_000 });
}

export function Toasts() {
  return (
    <Toast.Provider toastManager={manager}>
      <Toast.Portal>
        <Toast.Viewport
          aria-label={t("ui.notifications")}
          className="pointer-events-none fixed inset-x-3 top-14 z-50 flex flex-col items-center gap-2"
        >
          <List />
        </Toast.Viewport>
      </Toast.Portal>
    </Toast.Provider>
  );
}

function List() {
  return Toast.useToastManager().toasts.map((item) => {
    const { icon: Icon, text } = tones[item.type === "bad" ? "bad" : "good"];
    return (
      <Toast.Root
        key={item.id}
        toast={item}
        swipeDirection="up"
        className="floating pointer-events-auto flex max-w-lg items-center gap-2.5 py-2 pr-2 pl-3.5 data-limited:hidden"
      >
        <Icon className={text} />
        <Toast.Title render={<p />} className="wrap-anywhere" />
        <Toast.Action className={buttonClass({ size: "sm" })} />
        <Toast.Close
          aria-label={t("ui.close")}
          aria-hidden={false}
          className="rounded-md p-1.5 text-faint hover:bg-hover"
        >
          <X />
        </Toast.Close>
      </Toast.Root>
    );
  });
}
