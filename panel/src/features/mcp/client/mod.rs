//! The protocol. This is the only module that knows rmcp, and nothing that it returns is redacted.

mod channel;
mod http;
pub mod oauth;
mod stdio;

use std::sync::Arc;
use std::time::Duration;

pub use http::Remote;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest,
    Implementation, InputRequest, InputRequests, InputResponses, ListToolsRequest,
    PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ServerResult,
    SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, PeerRequestOptions,
    serve_client_with_lifecycle_and_ct,
};
use rmcp::transport::Transport;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};
use tokio::sync::{Notify, broadcast};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::log::Logger;

pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
const MAX_PAGES: usize = 1000;
const MAX_LISTED_BYTES: usize = 8 << 20;
/// How often a server may ask for one call to be sent again with its state.
const MAX_ROUNDS: usize = 10;
const ROUND_PAUSE: Duration = Duration::from_millis(100);
/// Progress extends a call, but not past this.
const MAX_CALL: Duration = Duration::from_secs(3600);
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// Nothing was run. It holds the server's `WWW-Authenticate` header.
    #[error("it refused the credentials")]
    Unauthorized(String),
    #[error("the connection ended before it answered")]
    Closed,
    #[error("the call was cancelled")]
    Cancelled,
    /// A call was sent, and may have run.
    #[error("{0}")]
    Unanswered(String),
    #[error("{0}")]
    Other(String),
}

impl Fault {
    /// A token that lacks a scope is not mended by renewing it.
    pub fn is_stale_token(&self) -> bool {
        matches!(self, Self::Unauthorized(challenge) if !challenge.contains("insufficient_scope"))
    }

    /// Only the server's own refusal shows that a call did not run. A gateway's 504 does not.
    fn of_sent_call(error: ServiceError) -> Self {
        let is_answer = matches!(error, ServiceError::McpError(_));
        match error.into() {
            Self::Other(why) if !is_answer && !why.starts_with("HTTP 4") => Self::Unanswered(why),
            fault => fault,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Handshake {
    /// Tries the newest revision, then `initialize`.
    Newest,
    Initialize,
}

impl Handshake {
    /// Some older servers die of a first message that is not `initialize`, or answer it wrongly.
    pub const ALL: [Self; 2] = [Self::Newest, Self::Initialize];
}

/// Dropping it ends the connection.
pub struct Client {
    peer: Peer<RoleClient>,
    listener: Listener,
    closed: CancellationToken,
    _close: DropGuard,
}

pub struct Call<'a> {
    pub tool: &'a str,
    pub arguments: &'a Map<String, Value>,
    /// How long the server may go without an answer or progress.
    pub patience: Duration,
    pub progress: &'a (dyn Fn(String) + Sync),
    pub stop: &'a CancellationToken,
}

impl Client {
    async fn open(
        transport: impl Transport<RoleClient> + 'static,
        handshake: Handshake,
        log: &Logger,
    ) -> Result<Self, Fault> {
        let lifecycle = match handshake {
            Handshake::Initialize => ClientLifecycleMode::Initialize,
            Handshake::Newest => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: None,
            },
        };
        let listener = Listener {
            log: log.clone(),
            progress: broadcast::Sender::new(64),
            tools_changed: Arc::default(),
        };
        let closed = CancellationToken::new();
        let close = closed.clone().drop_guard();
        let service = serve_client_with_lifecycle_and_ct(
            listener.clone(),
            transport,
            lifecycle,
            closed.child_token(),
        )
        .await?;
        let peer = service.peer().clone();
        let ended = closed.clone().drop_guard();
        tokio::spawn(async move {
            let _ = service.waiting().await;
            drop(ended);
        });
        let subscription = subscribe(peer.clone(), listener.tools_changed.clone());
        tokio::spawn(closed.clone().run_until_cancelled_owned(subscription));
        Ok(Self { peer, listener, closed, _close: close })
    }

    /// The revision that was agreed on.
    pub fn revision(&self) -> String {
        self.peer.peer_info().map(|info| info.protocol_version.to_string()).unwrap_or_default()
    }

    pub fn closed(&self) -> &CancellationToken {
        &self.closed
    }

    pub async fn tools_changed(&self) {
        self.listener.tools_changed.notified().await;
    }

    pub fn instructions(&self) -> String {
        self.peer.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default()
    }

    /// As plain JSON, so that one malformed tool does not cost the others.
    pub async fn list_tools(&self) -> Result<Vec<Value>, Fault> {
        let (mut tools, mut bytes, mut cursor) = (Vec::new(), 0, None);
        for _ in 0..MAX_PAGES {
            let page = PaginatedRequestParams::default().with_cursor(cursor);
            let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(page));
            let mut page = plain(self.peer.send_request(request).await?)?;
            bytes += page.to_string().len();
            let Some(Value::Array(listed)) = page.get_mut("tools") else {
                return Err(Fault::Other("its list of tools is malformed".into()));
            };
            tools.append(listed);
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if bytes > MAX_LISTED_BYTES {
                break;
            } else if cursor.is_none() {
                return Ok(tools);
            }
        }
        let mib = MAX_LISTED_BYTES >> 20;
        Err(Fault::Other(format!("its list of tools is over {MAX_PAGES} pages or {mib} MiB")))
    }

    pub async fn call(&self, call: &Call<'_>) -> Result<Value, Fault> {
        let deadline = Instant::now() + MAX_CALL;
        let mut params =
            CallToolRequestParams::new(call.tool.to_owned()).with_arguments(call.arguments.clone());
        for _ in 0..MAX_ROUNDS {
            match self.round(call, params.clone(), deadline).await? {
                ServerResult::InputRequiredResult(more) => {
                    params.input_responses = more.input_requests.map(decline).transpose()?;
                    params.request_state = more.request_state;
                    tokio::time::sleep(ROUND_PAUSE).await;
                }
                result => return plain(result),
            }
        }
        Err(Fault::Unanswered(format!("it had no result after {MAX_ROUNDS} rounds")))
    }

    async fn round(
        &self,
        call: &Call<'_>,
        params: CallToolRequestParams,
        deadline: Instant,
    ) -> Result<ServerResult, Fault> {
        let mut reports = self.listener.progress.subscribe();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let mut sent =
            self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let mut heard = Instant::now();
        let fault = loop {
            tokio::select! {
                biased;
                answer = &mut sent.rx => {
                    return answer.map_err(|_| Fault::Closed)?.map_err(Fault::of_sent_call);
                }
                () = call.stop.cancelled() => break Fault::Cancelled,
                () = sleep_until(deadline.min(heard + call.patience)) => {
                    let waited = if Instant::now() >= deadline { MAX_CALL } else { call.patience };
                    let seconds = waited.as_secs();
                    break Fault::Unanswered(format!("it did not answer within {seconds} s"));
                }
                report = reports.recv() => {
                    if let Ok(report) = report && report.progress_token == sent.progress_token {
                        heard = Instant::now();
                        (call.progress)(describe(report));
                    }
                }
            }
        };
        tokio::spawn(tokio::time::timeout(CANCEL_PATIENCE, sent.cancel(Some(fault.to_string()))));
        Err(fault)
    }
}

/// From 2026-07-28 on, a server tells of changes only when asked to.
async fn subscribe(peer: Peer<RoleClient>, tools_changed: Arc<Notify>) -> Option<()> {
    let info = peer.peer_info().filter(|info| !info.protocol_version.has_initialize())?;
    info.capabilities.tools.as_ref()?.list_changed.filter(|offered| *offered)?;
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    let mut changes = peer.listen(filter).await.ok()?;
    loop {
        changes.next().await.ok()??;
        tools_changed.notify_one();
    }
}

/// Bulkhead lends a server neither its models nor a way to question people.
fn decline(requests: InputRequests) -> Result<InputResponses, Fault> {
    let answer = |(name, request)| match request {
        InputRequest::Elicitation(_) => Ok((name, json!({ "action": "decline" }))),
        _ => Err(Fault::Other("it asked for a model or for roots, which it cannot have".into())),
    };
    requests.into_iter().map(answer).collect()
}

fn plain(result: ServerResult) -> Result<Value, Fault> {
    serde_json::to_value(result).map_err(|error| Fault::Other(error.to_string()))
}

fn describe(report: ProgressNotificationParam) -> String {
    let total = report.total.map(|total| format!("/{total}")).unwrap_or_default();
    format!("{}{total} {}", report.progress, report.message.unwrap_or_default())
}

/// It declares no capability: a server gets no model, no roots and no way to question a person.
#[derive(Clone)]
struct Listener {
    log: Logger,
    progress: broadcast::Sender<ProgressNotificationParam>,
    tools_changed: Arc<Notify>,
}

type Notice = NotificationContext<RoleClient>;

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("Bulkhead", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(&self, report: ProgressNotificationParam, _: Notice) {
        let _ = self.progress.send(report);
    }

    async fn on_tool_list_changed(&self, _: Notice) {
        self.tools_changed.notify_one();
    }

    #[expect(deprecated, reason = "servers of the older revisions log this way")]
    async fn on_logging_message(
        &self,
        message: rmcp::model::LoggingMessageNotificationParam,
        _: Notice,
    ) {
        match message.data {
            Value::String(text) => self.log.output(&text),
            data => self.log.output(&data.to_string()),
        }
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        if let Some(challenge) = error.auth_challenge() {
            return Self::Unauthorized(challenge.to_owned());
        }
        match error {
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::McpError(error) => Self::Other(error.message.into_owned()),
            ServiceError::TransportSend(error) => http::fault(&*error.error),
            error => Self::Other(error.to_string()),
        }
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        if let Some(challenge) = error.auth_challenge() {
            return Self::Unauthorized(challenge.to_owned());
        }
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::TransportError { error, .. } => http::fault(&*error.error),
            error => Self::Other(error.to_string()),
        }
    }
}
