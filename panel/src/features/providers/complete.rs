//! One model call: attempts, waits between them, and then the admin's fallback models.

use std::time::Duration;

use super::endpoint::Endpoint;
use super::fault::{Fault, NextStep};
use super::prompt::{LeftOut, Prompt};
use super::reply::Ending;
use super::stream::{self, Listener, Parser};
use super::{Completion, Failure, Model, Output, Providers, Replay, Request, store};
use crate::base::error::Error;
use crate::base::random;
use crate::store::secrets::Redactor;

const MAX_RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// Asked to wait longer than this, we move on or fail.
const MAX_WAIT: Duration = Duration::from_secs(60);

impl Providers {
    /// Streams the reply to `listener`. Dropping the future cancels the call.
    pub async fn complete(
        &self,
        model: &Model,
        request: Request,
        mut listener: Listener<'_>,
    ) -> Result<Completion, Failure> {
        let mut failure = match self.ask(model, &request, &mut listener).await {
            Err(failure) if !failure.overflow => failure,
            outcome => return outcome,
        };
        for id in model.fallbacks.clone() {
            if listener.has_output {
                break;
            }
            let fallback = self.db.read(move |db| store::find_model(db, &id)).await;
            let Some(fallback) = fallback.ok().filter(|other| can_take(other, model, &request))
            else {
                continue;
            };
            let notice = Output::FallingBack { cause: failure.message, model: fallback.id.clone() };
            (listener.notify)(notice).await;
            failure = match self.ask(&fallback, &request, &mut listener).await {
                Ok(completion) => return Ok(completion),
                // A fallback's small window is no reason to compact the chat.
                Err(failure) => Failure { overflow: false, ..failure },
            };
        }
        Err(failure)
    }

    async fn ask(
        &self,
        model: &Model,
        request: &Request,
        listener: &mut Listener<'_>,
    ) -> Result<Completion, Failure> {
        let name = model.provider.clone();
        let sealed = self.db.read(move |db| store::sealed_by_name(db, &name)).await?;
        let access = sealed.open(&self.vault)?;
        let mut left_out = LeftOut::default();
        let mut retries = 0;
        loop {
            let prompt = Prompt::new(request, model, &sealed.id, &access.address, left_out);
            let (fault, redactor) = match self.endpoint(&access).await {
                Ok(endpoint) => match attempt(&endpoint, &prompt, listener).await {
                    Ok(ending) => return Ok(completion(ending, model, &sealed.id, left_out)),
                    Err(fault) => {
                        if let (Some(401), Some(identity)) =
                            (fault.status, &endpoint.token_identity)
                        {
                            self.tokens.forget(identity);
                        }
                        (fault, endpoint.redactor)
                    }
                },
                Err(fault) => (fault, Redactor::default()),
            };
            let cause = fault.explain(&redactor);
            // The provider's words may quote the chat, so the log does without them.
            tracing::warn!(model = model.id, status = fault.status, "{}", fault.summary());
            self.count_fault();
            match fault.next_step {
                _ if listener.has_output => {
                    return Err(Failure { message: cause, overflow: false });
                }
                NextStep::DropReplays if prompt.has_replays() => left_out.replays = true,
                NextStep::DropImages
                    if model.vision && !left_out.images && request.has_images() =>
                {
                    left_out.images = true;
                    (listener.notify)(Output::Retrying { cause, wait: Duration::ZERO }).await;
                }
                NextStep::Retry(asked) if retries < MAX_RETRIES && asked <= Some(MAX_WAIT) => {
                    let wait = asked.unwrap_or_else(|| backoff(retries));
                    retries += 1;
                    (listener.notify)(Output::Retrying { cause, wait }).await;
                    tokio::time::sleep(wait).await;
                }
                next_step => {
                    return Err(Failure {
                        message: cause,
                        overflow: next_step == NextStep::Shorten,
                    });
                }
            }
        }
    }
}

pub async fn attempt(
    endpoint: &Endpoint,
    prompt: &Prompt<'_>,
    listener: &mut Listener<'_>,
) -> Result<Ending, Fault> {
    let adapter = endpoint.kind.adapter();
    let response = endpoint.post(adapter.request(prompt), prompt.purpose).await?;
    let parser = Parser::new(adapter.decoder(), &endpoint.redactor);
    stream::read(response, parser, listener).await
}

fn completion(ending: Ending, model: &Model, provider_id: &str, left_out: LeftOut) -> Completion {
    let priced = model.prices.zip(ending.usage);
    Completion {
        model: model.id.clone(),
        finish: ending.finish,
        calls: ending.calls,
        usage: ending.usage,
        cost: priced.map(|(prices, usage)| prices.cost(usage, ending.cache_write_tokens)),
        replay: ending.replay.map(|blocks| Replay {
            provider_id: provider_id.to_owned(),
            model: model.name.clone(),
            blocks,
            restarted: left_out.replays,
        }),
    }
}

/// A fallback must be able to do all that the chosen model would have done.
fn can_take(fallback: &Model, chosen: &Model, request: &Request) -> bool {
    let needs_tools = chosen.tools && !request.tools.is_empty();
    let needs_vision = chosen.vision && request.has_images();
    request.estimated_tokens < fallback.context_tokens
        && (fallback.tools || !needs_tools)
        && (fallback.vision || !needs_vision)
}

/// Doubles each time, less up to a quarter so that waiting chats spread out.
fn backoff(retries: u32) -> Duration {
    let [jitter] = random::bytes();
    (FIRST_WAIT * (1 << retries)).mul_f32(1.0 - f32::from(jitter) / 1024.0)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { message: error.to_string(), overflow: false }
    }
}
