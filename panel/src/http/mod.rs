//! The HTTP API. Handlers translate; they hold no SQL and no policy.

#[macro_use]
mod routing;

mod admin;
mod admission;
mod approvals;
pub mod assets;
mod auth;
mod chats;
mod codes;
mod computer;
mod cookies;
mod credentials;
mod dictation;
mod download;
mod extract;
mod files;
mod guard;
mod history;
mod import;
mod mcp;
mod me;
mod memory;
mod messages;
mod model_api;
mod monitoring;
mod observe;
mod openapi;
mod oversight;
mod packages;
mod preview;
mod previews;
mod problem;
mod projects;
mod prompts;
mod providers;
mod ranges;
mod schedules;
mod search_engine;
mod serving;
mod session;
mod shares;
mod site;
mod skills;
mod sso;
mod streams;
mod terminal;
mod trail;
mod usage;
mod users;
mod workspace;

use std::sync::Arc;

pub use admission::Admission;
use axum::extract::DefaultBodyLimit;
use axum::{Router, middleware};
pub use monitoring::metrics_router;
pub use openapi::openapi;
use routing::Routes;
use serde::Serialize;
pub use serving::Server;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::agent::turn::Turns;
use crate::base::error::Error;
use crate::features::core::Core;
use crate::features::previews::Previews;
use crate::ops::terminals::Terminals;
use crate::store::secrets::Secret;

const PREFIX: &str = "/api/v1";
const MAX_JSON_BYTES: usize = 4 << 20;

pub struct App {
    pub core: Arc<Core>,
    pub turns: Turns,
    pub previews: Previews,
    pub terminals: Terminals,
    pub public_url: Option<url::Url>,
    pub trusted_proxies: Vec<std::net::IpAddr>,
    /// Present if there was no account when the panel started.
    pub setup_token: Option<Secret>,
    /// Changes when someone may have lost access to something that they hold open.
    pub revocations: tokio::sync::watch::Sender<()>,
    /// Ends event streams at shutdown.
    pub stopping: CancellationToken,
}

impl App {
    /// What every address begins with: the path of `public_url`, such as `/chat`, or nothing.
    fn base(&self) -> &str {
        self.public_url.as_ref().map_or("", crate::base::site::base_path)
    }
}

type AppState = axum::extract::State<Arc<App>>;

#[derive(Serialize, ToSchema)]
struct Created {
    id: String,
}

#[derive(Serialize, ToSchema)]
struct Items<T> {
    items: Vec<T>,
}

pub fn router(app: Arc<App>) -> Router {
    let api = routes()
        .router
        .fallback(async || {
            Error::NotFound(format!("There is no such route. {PREFIX}/openapi.json lists them."))
        })
        .method_not_allowed_fallback(problem::wrong_method)
        .layer(DefaultBodyLimit::max(MAX_JSON_BYTES))
        .layer(middleware::from_fn_with_state(app.clone(), trail::follow))
        .layer(middleware::from_fn_with_state(app.clone(), streams::end_with_login))
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        .layer(middleware::from_fn_with_state(app.clone(), observe::observe));
    Router::new()
        .nest(&format!("{}{PREFIX}", app.base()), api)
        .nest(&format!("{}/v1", app.base()), model_api::router(&app))
        .fallback(assets::serve)
        .layer(middleware::from_fn_with_state(app.clone(), preview::divert))
        .with_state(app)
}

fn routes() -> Routes {
    Routes::default()
        .merge(openapi::routes())
        .merge(monitoring::routes())
        .merge(session::routes())
        .merge(me::routes())
        .merge(memory::routes())
        .merge(prompts::routes())
        .merge(sso::routes())
        .merge(users::routes())
        .merge(admin::routes())
        .merge(site::routes())
        .merge(providers::routes())
        .merge(usage::routes())
        .merge(oversight::routes())
        .merge(import::routes())
        .merge(search_engine::routes())
        .merge(packages::routes())
        .merge(credentials::routes())
        .merge(projects::routes())
        .merge(mcp::routes())
        .merge(chats::routes())
        .merge(messages::routes())
        .merge(shares::routes())
        .merge(dictation::routes())
        .merge(approvals::routes())
        .merge(schedules::routes())
        .merge(files::routes())
        .merge(previews::routes())
        .merge(skills::routes())
        .merge(workspace::routes())
        .merge(history::routes())
        .merge(computer::routes())
        .merge(preview::routes())
        .merge(terminal::routes())
}
