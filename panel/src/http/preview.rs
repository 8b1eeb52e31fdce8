//! The frame in which the web app runs an HTML file's scripts, when the person asks for that.

use axum::http::header;
use axum::response::{Html, IntoResponse};
use utoipa_axum::routes;

use super::Routes;

/// Scripts run, but with no origin, so no cookie or storage, and they can fetch nothing.
const POLICY: &str = "sandbox allow-scripts; default-src 'none'; \
    script-src 'unsafe-inline' 'unsafe-eval' data:; style-src 'unsafe-inline' data:; \
    img-src data: blob:; font-src data:; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'self'";

const PAGE: &str = "<!doctype html><script>
addEventListener('message', ({ source, data }) => {
  if (source !== parent) return;
  document.open();
  document.write(data);
  document.close();
});
</script>";

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(preview_frame))
}

/// An empty, isolated page that shows the HTML which its parent posts to it. Needs no login.
#[utoipa::path(get, path = "/preview-frame", responses((status = 200, body = String, content_type = "text/html")))]
async fn preview_frame() -> impl IntoResponse {
    (
        [(header::CONTENT_SECURITY_POLICY, POLICY), (header::X_DNS_PREFETCH_CONTROL, "off")],
        Html(PAGE),
    )
}
