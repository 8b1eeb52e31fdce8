import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { queries } from "./api/client";
import { sessionQuery } from "./api/session";
import { loadTexts } from "./i18n";
import { applyTheme } from "./lib/preferences";
import { App } from "./shell/App";

applyTheme();
queries.prefetchQuery(sessionQuery);
loadTexts().then(() => createRoot(document.getElementById("root") as HTMLElement).render(<App />));
