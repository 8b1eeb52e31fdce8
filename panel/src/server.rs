//! Starts the panel, keeps it tidy, and stops it.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use nix::sys::resource::{Resource, getrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::agent::gate::sandbox;
use crate::agent::turn::Turns;
use crate::base::error::Error;
use crate::features::core::Core;
use crate::features::previews::Previews;
use crate::features::workspaces::erasure;
use crate::features::{accounts, chats, projects, web};
use crate::http::{self, Admission, App, Server};
use crate::ops::config::Config;
use crate::ops::notify::Notifier;
use crate::ops::{computers, retention, scheduling, scratch};
use crate::store::secrets::{Secret, rotation};
use crate::store::{audit, db};

const ERASE_EVERY: Duration = Duration::from_secs(3);
const INDEX_EVERY: Duration = Duration::from_secs(2);
const SCHEDULE_EVERY: Duration = Duration::from_secs(10);
const TIDY_EVERY: Duration = Duration::from_secs(60);
/// How long requests in flight get to finish after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

/// Returns after SIGTERM or SIGINT.
pub async fn run(
    config: Config,
    listener: std::net::TcpListener,
    metrics_listener: Option<std::net::TcpListener>,
    notifier: Notifier,
) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // A second panel would take this one's turns for those of a crash.
    let only_panel = File::open(&config.state_dir)?;
    match only_panel.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another panel is running on {}; stop it first", config.state_dir.display())
        }
        locked => locked.context("cannot lock the state folder, which must be on a local disk")?,
    }
    let previews = Previews::new(config.preview_layout());
    let core =
        Core::open(&config.state_dir, &config.execd_socket, config.outbound, sandbox::POLICY)?;
    let core = Arc::new(core);
    rotation::follow_credential(&core.db, &core.vault).await?;
    core.mcp.seal_launches().await?;
    let turns = Turns::new(core.clone());
    crate::features::skills::install_shipped(&core.db).await?;
    turns.recover().await?;

    let address = format!("http://{}", listener.local_addr()?);
    let setup_token = (!core.db.read(accounts::any_exist).await?).then(Secret::random);
    println!("Bulkhead is ready at {address}");
    if let Some(token) = &setup_token {
        let base = config.public_url.as_ref().map_or(&*address, crate::base::site::base_url);
        println!("Create the admin account at {base}/setup#{}", token.expose());
    }

    let stopping = CancellationToken::new();
    let app = Arc::new(App {
        core,
        turns,
        previews,
        terminals: Default::default(),
        public_url: config.public_url,
        trusted_proxies: config.trusted_proxies,
        setup_token,
        revocations: tokio::sync::watch::Sender::default(),
        stopping: stopping.clone(),
    });
    tokio::spawn(crate::ops::self_check::log_failures(app.core.execd.clone()));
    // On a full disk this fails, and they go a little later.
    let _ = app.core.db.write(projects::deletion::give_up_unfinished).await;
    tokio::spawn(crate::ops::account_deletion::resume(app.core.db.clone()).await?);
    tokio::spawn(erase_workspaces(app.clone()));
    tokio::spawn(look_after_computers(app.clone()));
    tokio::spawn(apply_retention(app.clone()));
    tokio::spawn(start_scheduled_tasks(app.clone()));
    tokio::spawn(put_questions(app.clone()));
    tokio::spawn(purge_indexes(app.clone()));
    tokio::spawn(index_long_messages(app.clone()));
    tokio::spawn(index_projects(app.clone()));
    tokio::spawn(tidy(app.clone(), config.state_dir));
    tokio::spawn(app.core.mcp.clone().keep_reviewing());

    let admission = Admission::new(getrlimit(Resource::RLIMIT_NOFILE)?.0);
    let server = |router| Server::new(router, admission.clone(), stopping.clone());
    if let Some(listener) = metrics_listener {
        println!("Metrics are at http://{}/metrics", listener.local_addr()?);
        tokio::spawn(server(http::metrics_router(app.clone())).serve(asynchronous(listener)?));
    }
    let server = tokio::spawn(server(http::router(app.clone())).serve(asynchronous(listener)?));
    notifier.ready()?;
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    notifier.stopping();
    stopping.cancel();
    let _ = tokio::time::timeout(GRACE, server).await;
    app.turns.flush().await;
    // What is not purged in time is after the next start.
    let _ = tokio::time::timeout(GRACE, app.core.db.purge_indexes(0)).await;
    // So that the database's file is whole without its log.
    app.core.db.write(|_| Ok(())).await?;
    Ok(app.core.db.scrub().await?)
}

fn asynchronous(listener: std::net::TcpListener) -> std::io::Result<tokio::net::TcpListener> {
    listener.set_nonblocking(true)?;
    tokio::net::TcpListener::from_std(listener)
}

// In these loops a failure is logged where it happens, and the next pass tries again.

async fn erase_workspaces(app: Arc<App>) {
    loop {
        let _ = erasure::erase_doomed(&app.core.db, &app.core.execd).await;
        let _ = crate::exec::bundles::remove_doomed(&app.core.db, &app.core.execd).await;
        let _ = app.core.mcp.erase_doomed().await;
        tokio::time::sleep(ERASE_EVERY).await;
    }
}

async fn look_after_computers(app: Arc<App>) {
    tokio::join!(
        computers::keep_reviewing(&app.core),
        computers::keep_tidying(&app.core, &app.turns)
    );
}

async fn apply_retention(app: Arc<App>) {
    loop {
        let _ = retention::delete_expired(&app.core.db, &app.turns).await;
        tokio::time::sleep(TIDY_EVERY).await;
    }
}

async fn start_scheduled_tasks(app: Arc<App>) {
    while !app.stopping.is_cancelled() {
        let _ = scheduling::start_due(&app.core.db, &app.turns).await;
        tokio::time::sleep(SCHEDULE_EVERY).await;
    }
}

async fn put_questions(app: Arc<App>) {
    while let Some(asking) = app.core.sandboxes.next_question().await {
        let app = app.clone();
        tokio::spawn(async move { app.turns.put(asking).await });
    }
}

async fn purge_indexes(app: Arc<App>) {
    loop {
        let _ = app.core.db.purge_due_indexes().await;
        tokio::time::sleep(ERASE_EVERY).await;
    }
}

async fn index_long_messages(app: Arc<App>) {
    loop {
        let _ = chats::long_messages::index_waiting(&app.core.db).await;
        tokio::time::sleep(INDEX_EVERY).await;
    }
}

async fn index_projects(app: Arc<App>) {
    let Core { db, execd, providers, .. } = &*app.core;
    let rereading = projects::rereading::keep_reading(db, execd);
    tokio::join!(rereading, projects::search::keep_indexing(db, providers));
}

async fn tidy(app: Arc<App>, state: PathBuf) {
    loop {
        let _ = app.turns.tidy().await;
        app.core.documents.forget_idle();
        let _ = app.core.db.write_in_pieces(audit::prune).await;
        let _ = app.core.db.write_in_pieces(web::copies::prune).await;
        let _ = projects::deletion::finish_deletions(&app.core.db, None).await;
        let _ = app.core.db.scrub().await;
        let state = state.clone();
        let sweep = move || {
            let _ = db::remove_old_snapshots(&state).map_err(Error::internal);
            scratch::sweep(&state).map_err(Error::internal)
        };
        let _ = tokio::task::spawn_blocking(sweep).await;
        tokio::time::sleep(TIDY_EVERY).await;
    }
}
