import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { queries } from "./api/client";
import { sessionQuery } from "./api/session";
import { language, setTexts } from "./i18n";
import { applyTheme } from "./lib/preferences";
import { App } from "./shell/App";

const catalogues = { en: () => import("./shell/catalogue.en"), zh: () => import("./shell/catalogue.zh") };

applyTheme();
queries.prefetchQuery(sessionQuery);
catalogues[language]().then((bundle) => {
  setTexts(bundle);
  createRoot(document.getElementById("root") as HTMLElement).render(<App />);
});
