//! Ends every event stream whose login or token has ended.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use tokio::sync::watch;

use super::{App, AppState, auth};
use crate::features::accounts::logins::{self, Credential};
use crate::features::live_access::RECHECK;

pub async fn end_with_login(State(app): AppState, request: Request, next: Next) -> Response {
    // Before the handler checks the login, so that no revocation falls in between.
    let (revocations, credential) =
        (app.revocations.subscribe(), auth::credential(request.headers()));
    let response = next.run(request).await;
    let kind = response.headers().get(header::CONTENT_TYPE);
    match credential {
        Some(credential) if kind.is_some_and(|kind| kind == "text/event-stream") => {
            let ended = ended(app, credential, revocations);
            response.map(|body| Body::from_stream(body.into_data_stream().take_until(ended)))
        }
        _ => response,
    }
}

async fn ended(app: Arc<App>, credential: Credential, mut revocations: watch::Receiver<()>) {
    loop {
        let _ = tokio::time::timeout(RECHECK, revocations.changed()).await;
        let credential = credential.clone();
        if !matches!(app.core.db.read(move |db| logins::holder(db, &credential)).await, Ok(Some(_)))
        {
            return;
        }
    }
}

impl App {
    /// Call after ending any login or token. Previews and terminals listen too.
    pub(super) fn recheck_streams(&self) {
        self.revocations.send_replace(());
    }
}
