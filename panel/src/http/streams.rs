//! Ends every event stream whose login or token has ended.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{oneshot, watch};

use super::{App, AppState, auth};
use crate::features::accounts::logins::{self, Credential};
use crate::features::live_access::RECHECK;

/// What a stream says when its login ends, for clients that would take silence for its real end.
#[derive(Clone)]
pub struct LastWords(pub String);

pub fn cut_short(
    body: Body,
    when: impl Future<Output = ()> + Send + 'static,
    last_words: Option<LastWords>,
) -> Body {
    let (say, said) = oneshot::channel();
    let cut = when.map(|()| drop(say.send(last_words)));
    let said = said.into_stream().filter_map(async |said| Some(Ok(said.ok()??.0.into())));
    Body::from_stream(body.into_data_stream().take_until(cut).chain(said))
}

pub async fn end_with_login(State(app): AppState, request: Request, next: Next) -> Response {
    // Before the handler checks the login, so that no revocation falls in between.
    let (revocations, credential) =
        (app.revocations.subscribe(), auth::credential(request.headers()));
    let response = next.run(request).await;
    let kind = response.headers().get(header::CONTENT_TYPE);
    match credential {
        Some(credential) if kind.is_some_and(|kind| kind == "text/event-stream") => {
            let ended = ended(app, credential, revocations);
            let last_words = response.extensions().get::<LastWords>().cloned();
            response.map(|body| cut_short(body, ended, last_words))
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
