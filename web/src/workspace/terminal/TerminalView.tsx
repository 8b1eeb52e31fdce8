import "@xterm/xterm/css/xterm.css";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { useEffect, useRef, useState } from "react";
import { fromServer, t } from "@/i18n";
import { useServerTexts } from "@/i18n/server";
import { Button } from "@/ui/Button";
import { Callout } from "@/ui/Feedback";
import { refreshComputer } from "../computer/api";
import { connect, type Ending } from "./connect";

const FONT_PIXELS = 13;

export default function TerminalView({ chat }: { chat: string }) {
  const [attempt, setAttempt] = useState(0);
  const [ending, setEnding] = useState<Ending>();
  useServerTexts();
  const again = () => {
    setEnding(undefined);
    setAttempt(attempt + 1);
  };
  return (
    <>
      <Screen key={attempt} chat={chat} onEnd={setEnding} />
      {ending ? (
        <Callout
          tone={ending.ended === "exited" || ending.ended === "replaced" ? "neutral" : "bad"}
          className="m-3"
          action={
            <Button size="sm" onClick={again}>
              {t(ending.ended === "exited" ? "terminal.startAgain" : "terminal.reconnect")}
            </Button>
          }
        >
          {ending.ended === "refused" ? fromServer(ending.detail) : t(`terminal.${ending.ended}`)}
        </Callout>
      ) : (
        <p className="shrink-0 border-t px-4 py-2 text-faint text-xs">{t("terminal.note")}</p>
      )}
    </>
  );
}

function Screen({ chat, onEnd }: { chat: string; onEnd: (ending: Ending) => void }) {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const parent = element.current;
    if (!parent) return;
    const { fontFamily } = getComputedStyle(parent);
    const terminal = new Terminal({
      fontFamily,
      fontSize: FONT_PIXELS,
      scrollback: 5000,
      theme: themeOf(parent),
      minimumContrastRatio: 4.5,
      // A program's output is the model's word, and a link in it can hide where it leads.
      linkHandler: { activate: () => {} },
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.attachCustomKeyEventHandler((event) => isForTheShell(event, terminal));
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.onchange = () => {
      terminal.options.theme = themeOf(parent);
    };
    const resizes = new ResizeObserver(() => fit.fit());
    let [gone, disconnect] = [false, () => {}];
    // Cells are measured once, so the font must be there first.
    document.fonts.load(`${FONT_PIXELS}px ${fontFamily}`).finally(() => {
      if (gone) return;
      terminal.open(parent);
      terminal.textarea?.setAttribute("aria-label", t("terminal.input"));
      fit.fit();
      resizes.observe(parent);
      disconnect = connect(chat, terminal, { onStart: () => void refreshComputer(chat), onEnd });
      terminal.focus();
    });
    return () => {
      gone = true;
      scheme.onchange = null;
      resizes.disconnect();
      disconnect();
      terminal.dispose();
    };
  }, [chat, onEnd]);
  return (
    <div className="flex min-h-0 flex-1 bg-sunken py-2 pl-3">
      <div ref={element} className="min-w-0 flex-1 overflow-hidden bg-sunken font-mono text-ink" />
    </div>
  );
}

function themeOf(element: Element) {
  const { color, backgroundColor: background } = getComputedStyle(element);
  // xterm makes a solid selection translucent.
  return { foreground: color, background, cursor: color, cursorAccent: background, selectionBackground: color };
}

/** The rest are the browser's: pasting, copying a selection, and the way out for the keyboard. */
function isForTheShell(event: KeyboardEvent, terminal: Terminal) {
  const key = event.key.toLowerCase();
  if (event.shiftKey && key === "tab") return false;
  return !(event.ctrlKey && (key === "v" || (key === "c" && terminal.hasSelection())));
}
