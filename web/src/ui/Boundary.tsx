import { Component, type ReactNode, Suspense } from "react";
import { t } from "@/i18n";
import { Button } from "./Button";
import { Callout, Loading } from "./Feedback";

interface BoundaryProps {
  /** Shown while code loads, and if it fails. Without it: a spinner, then an offer to reload. */
  fallback?: ReactNode;
  children: ReactNode;
}

/** Keeps a part that is loading, or has failed, from taking the page with it. */
export class Boundary extends Component<BoundaryProps, { failed: boolean }> {
  state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  render() {
    const { fallback, children } = this.props;
    if (!this.state.failed) return <Suspense fallback={fallback ?? <Loading />}>{children}</Suspense>;
    const reload = (
      <Button size="sm" onClick={() => location.reload()}>
        {t("ui.reload")}
      </Button>
    );
    return (
      fallback || (
        <Callout tone="bad" className="m-4 self-start" action={reload}>
          {t("ui.crashed")}
        </Callout>
      )
    );
  }
}
