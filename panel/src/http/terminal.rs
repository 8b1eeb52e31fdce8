//! A chat's terminal, over a WebSocket.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, watch};
use utoipa::IntoParams;

use super::extract::Query;
use super::{App, AppState, Routes, guard};
use crate::base::error::{Error, Result};
use crate::features::computers::{Keyboard, TerminalSize};
use crate::features::live_access::LiveAccess;
use crate::ops::terminals::{Attached, Parted};
use crate::store::settings::Capability;

/// The app sends a long paste in pieces.
const MAX_MESSAGE_BYTES: usize = 64 * 1024;
/// Keeps a proxy from hanging up on a quiet terminal, and finds a browser that has gone.
const PING_EVERY: Duration = Duration::from_secs(20);
const FAREWELL_PATIENCE: Duration = Duration::from_secs(2);

type ToBrowser = SplitSink<WebSocket, Message>;

pub(super) fn routes() -> Routes {
    routes![open_terminal]
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Size {
    #[param(value_type = u16, minimum = 1)]
    rows: NonZeroU16,
    #[param(value_type = u16, minimum = 1)]
    columns: NonZeroU16,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Control {
    Resize(Size),
    /// A browser takes whatever comes, so it has to say when it is falling behind.
    Pause(bool),
}

#[derive(Serialize)]
#[serde(tag = "ended", rename_all = "snake_case")]
enum Farewell {
    Exited,
    Replaced,
    Refused { detail: String },
}

/// A WebSocket to your shell in the chat's computer. Binary messages are keys and output; the first
/// from the server is what was printed before. Text messages are JSON: `{resize: {rows, columns}}`
/// and `{pause: bool}` from you, and `{ended, detail}` as the server's last.
#[utoipa::path(get, path = "/chats/{id}/terminal", params(Size), responses((status = 101)))]
async fn open_terminal(
    State(app): AppState,
    access: LiveAccess,
    headers: HeaderMap,
    Query(size): Query<Size>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    // It is a GET, which the guard lets pass, and browsers let any site open a WebSocket.
    guard::check_origin(&headers, app.public_url.as_ref())?;
    let access = LiveAccess { needs: Some(Capability::Commands), ..access };
    access.check(&app.core.db).await?;
    let upgrade = upgrade.map_err(|_| {
        Error::invalid("The terminal is a WebSocket. A proxy must pass on the Upgrade header.")
    })?;
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(move |socket| serve(app, access, size, socket)))
}

async fn serve(app: Arc<App>, access: LiveAccess, size: Size, socket: WebSocket) {
    let (mut to_browser, from_browser) = socket.split();
    // Only now, since a browser does not show why a WebSocket was refused.
    let (parted, mut unsent) = match attach(&app, access, size).await {
        Err(refusal) => (Parted::Refused(refusal), None),
        Ok(Attached { earlier, mut output, keyboard, parting }) => {
            let (pause, paused) = watch::channel(false);
            tokio::select! {
                parted = parting.parted() => (parted, Some(output)),
                _ = pass_keys(from_browser, &keyboard, size, &pause) => return,
                _ = pass_output(&mut to_browser, earlier, &mut output, paused) => return,
                () = app.stopping.cancelled() => return,
            }
        }
    };
    let farewell = match parted {
        Parted::Exited => Farewell::Exited,
        Parted::Replaced => Farewell::Replaced,
        Parted::Refused(refusal) => Farewell::Refused { detail: refusal.to_string() },
    };
    let leave = async {
        if let Some(Ok(last)) = unsent.as_mut().map(mpsc::Receiver::try_recv) {
            to_browser.send(Message::Binary(last)).await?;
        }
        to_browser.send(Message::text(serde_json::json!(farewell).to_string())).await?;
        to_browser.close().await
    };
    let _ = tokio::time::timeout(FAREWELL_PATIENCE, leave).await;
}

async fn attach(app: &Arc<App>, access: LiveAccess, size: Size) -> Result<Attached> {
    let (attached, shell) = app.terminals.attach(&app.core, access, size.into()).await?;
    if let Some(shell) = shell {
        let (app, revocations) = (app.clone(), app.revocations.subscribe());
        tokio::spawn(
            async move { app.terminals.run(&app.core, &app.turns, shell, revocations).await },
        );
    }
    Ok(attached)
}

/// Returns when the browser has gone. A failure to type means that the shell has, which is told apart.
async fn pass_keys(
    mut from_browser: SplitStream<WebSocket>,
    keyboard: &Keyboard,
    size: Size,
    pause: &watch::Sender<bool>,
) -> Option<()> {
    let _ = keyboard.resize(size.into()).await;
    loop {
        match from_browser.next().await?.ok()? {
            Message::Binary(keys) => {
                // A program that cannot print may take no keys, and the end of the pause is behind these.
                pause.send_replace(false);
                let _ = keyboard.write(keys).await;
            }
            Message::Text(control) => match serde_json::from_str(&control).ok()? {
                Control::Resize(size) => _ = keyboard.resize(size.into()).await,
                Control::Pause(paused) => _ = pause.send_replace(paused),
            },
            Message::Ping(_) | Message::Pong(_) | Message::Close(_) => {}
        }
    }
}

async fn pass_output(
    to_browser: &mut ToBrowser,
    earlier: Bytes,
    output: &mut mpsc::Receiver<Bytes>,
    mut paused: watch::Receiver<bool>,
) -> Result<(), axum::Error> {
    to_browser.send(Message::Binary(earlier)).await?;
    loop {
        let next = async {
            let _ = paused.wait_for(|paused| !paused).await;
            match output.recv().await {
                Some(output) => Message::Binary(output),
                None => std::future::pending().await,
            }
        };
        let message = tokio::time::timeout(PING_EVERY, next).await;
        to_browser.send(message.unwrap_or(Message::Ping(Bytes::new()))).await?;
    }
}

impl From<Size> for TerminalSize {
    fn from(Size { rows, columns }: Size) -> Self {
        Self { rows: rows.get().into(), columns: columns.get().into() }
    }
}
