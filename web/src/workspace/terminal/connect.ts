import type { Terminal } from "@xterm/xterm";
import { API_ROOT } from "@/api/client";

/** The server is paused above the first, and goes on below the second. */
const [MANY_UNDRAWN_BYTES, FEW_UNDRAWN_BYTES] = [512 * 1024, 64 * 1024];
const MAX_MESSAGE_BYTES = 32 * 1024;

/** The server's last message, or else how far the socket got. */
export type Ending = { ended: "exited" | "replaced" | "lost" | "unreachable" } | { ended: "refused"; detail: string };

interface Listeners {
  onStart: () => void;
  onEnd: (ending: Ending) => void;
}

/** Joins a terminal on the page to the person's shell in the chat. Returns the function that parts them. */
export function connect(chat: string, terminal: Terminal, { onStart, onEnd }: Listeners) {
  const size = () => ({ rows: terminal.rows, columns: terminal.cols });
  const address = new URL(`${API_ROOT}/chats/${chat}/terminal?rows=${terminal.rows}&columns=${terminal.cols}`, origin);
  const socket = new WebSocket(address.href.replace("http", "ws"));
  socket.binaryType = "arraybuffer";

  let ending: Ending = { ended: "unreachable" };
  let stage: "opening" | "replaying" | "live" = "opening";
  let [undrawn, paused] = [0, false];
  const early: Uint8Array<ArrayBuffer>[] = [];

  const isOpen = () => socket.readyState === WebSocket.OPEN;
  const control = (message: object) => isOpen() && socket.send(JSON.stringify(message));
  const type = (keys: Uint8Array<ArrayBuffer>) => {
    if (stage === "opening") early.push(keys);
    // Earlier output can hold questions to the terminal, whose answers nobody waits for any more.
    if (stage !== "live" || !isOpen()) return;
    for (let start = 0; start < keys.length; start += MAX_MESSAGE_BYTES) {
      socket.send(keys.subarray(start, start + MAX_MESSAGE_BYTES));
    }
  };
  const count = (bytes: number) => {
    undrawn += bytes;
    // Asked anew each time, since typing ends a pause.
    if (bytes > 0 ? undrawn < MANY_UNDRAWN_BYTES : !paused || undrawn > FEW_UNDRAWN_BYTES) return;
    paused = bytes > 0;
    control({ pause: paused });
  };
  const goLive = () => {
    stage = "live";
    onStart();
    control({ resize: size() });
    for (const keys of early.splice(0)) type(keys);
  };

  socket.onopen = () => {
    ending = { ended: "lost" };
  };
  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    if (typeof data === "string") {
      ending = JSON.parse(data);
    } else if (stage !== "opening") {
      count(data.byteLength);
      terminal.write(new Uint8Array(data), () => count(-data.byteLength));
    } else if (data.byteLength === 0) {
      goLive();
    } else {
      stage = "replaying";
      terminal.write(new Uint8Array(data), goLive);
    }
  };
  socket.onclose = () => onEnd(ending);

  terminal.onData((text) => type(new TextEncoder().encode(text)));
  terminal.onBinary((text) => type(Uint8Array.from(text, (character) => character.charCodeAt(0))));
  terminal.onResize(() => control({ resize: size() }));
  return () => {
    socket.onclose = null;
    socket.close();
  };
}
