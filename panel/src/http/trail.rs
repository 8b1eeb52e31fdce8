//! Puts every admin change in the audit log, with no help from its handler.
//!
//! A handler gets an admin only from the `Admin` extractor, which makes the entry before the
//! handler runs. The `Json` extractor adds an outline of the body, and this layer the outcome.

use std::sync::{Arc, OnceLock};

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use serde_json::{Value, json};

use super::{App, AppState};
use crate::base::error::Result;
use crate::features::accounts::{User, Visitor};
use crate::store::audit;

#[derive(Default)]
pub struct Trail {
    entry: OnceLock<i64>,
    outline: OnceLock<Value>,
}

pub async fn follow(State(app): AppState, mut request: Request, next: Next) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    let trail = Arc::new(Trail::default());
    request.extensions_mut().insert(trail.clone());
    let response = next.run(request).await;
    if let Some(&entry) = trail.entry.get() {
        // Settings, groups and accounts all decide who may keep a terminal open.
        app.recheck_streams();
        // In a refused body, a secret may be anywhere, even in the name of a field.
        let request = trail.outline.get().filter(|_| response.status().is_success());
        let detail = json!({ "status": response.status().as_u16(), "request": request });
        // The change is made and its entry stands. A failure here is logged where it happens.
        let _ = app.core.db.write(move |db| audit::conclude(db, entry, detail)).await;
    }
    response
}

/// If the entry cannot be written, the change is not made.
pub async fn begin(parts: &Parts, app: &App, admin: &User, visitor: Visitor) -> Result<()> {
    let Some(trail) = parts.extensions.get::<Arc<Trail>>() else { return Ok(()) };
    let id = admin.id.clone();
    let target = format!("{} {}", parts.method, parts.uri.path());
    let entry = app.core.db.write(move |db| {
        audit::record(db, visitor.acting_as(Some(&id)), "admin", &target, json!({}))
    });
    let entry = entry.await?;
    trail.entry.get_or_init(|| entry);
    Ok(())
}

impl Trail {
    pub fn note_body(&self, body: &[u8]) {
        if self.entry.get().is_some() {
            let body = serde_json::from_slice(body).unwrap_or_default();
            self.outline.get_or_init(|| audit::outline(&body));
        }
    }
}
