import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { followLogin } from "./api/tabs";
import { language, setTexts } from "./i18n";
import { resumeDeepLink } from "./lib/address";
import { catchLostFocus } from "./lib/focus";
import { ignoreSecondClicks } from "./lib/pointer";
import { applyTheme } from "./lib/preferences";
import { App } from "./shell/App";

const catalogues = { en: () => import("./shell/catalogue.en"), zh: () => import("./shell/catalogue.zh") };

applyTheme();
resumeDeepLink();
followLogin();
ignoreSecondClicks();
catchLostFocus();
catalogues[language]().then((bundle) => {
  setTexts(bundle);
  createRoot(document.getElementById("root") as HTMLElement).render(<App />);
});
