import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { loadTexts } from "./i18n";
import { applyTheme } from "./lib/preferences";
import { App } from "./shell/App";

applyTheme();
loadTexts().then(() => createRoot(document.getElementById("root") as HTMLElement).render(<App />));
