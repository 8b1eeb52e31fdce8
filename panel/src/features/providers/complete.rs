//! One model call: attempts, waits between them, and then the admin's fallback models.

use std::time::Duration;

use super::endpoint::{Access, Endpoint, Payload};
use super::fault::{Fault, NextStep};
use super::prompt::Prompt;
use super::reply::Ending;
use super::simplify::Simplifier;
use super::stream::{self, Listener, Parser};
use super::{Completion, Failure, Model, Output, Providers, Replay, Request, store};
use crate::base::error::Error;
use crate::base::{cpu, random};
use crate::store::secrets::Redactor;

const MAX_RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// Asked to wait longer than this, we move on or fail.
const MAX_WAIT: Duration = Duration::from_secs(60);
const QUICKLY_ENCODED_TOKENS: u32 = 16_000;

/// Whom a call goes to.
pub struct Target<'a> {
    /// Empty for a provider that is not saved as it is being tried.
    pub provider_id: &'a str,
    pub access: &'a Access,
    pub model: &'a Model,
}

/// How many more times a passing fault may be waited out.
pub struct Retries(u32);

impl Providers {
    /// Streams the reply to `listener`. Dropping the future cancels the call.
    pub async fn complete(
        &self,
        model: &Model,
        request: Request,
        mut listener: Listener<'_>,
    ) -> Result<Completion, Failure> {
        let mut failure = match self.ask_saved(model, &request, &mut listener).await {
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
            failure = match self.ask_saved(&fallback, &request, &mut listener).await {
                Ok(completion) => return Ok(completion),
                // A fallback's small window is no reason to compact the chat.
                Err(failure) => Failure { overflow: false, ..failure },
            };
        }
        Err(failure)
    }

    async fn ask_saved(
        &self,
        model: &Model,
        request: &Request,
        listener: &mut Listener<'_>,
    ) -> Result<Completion, Failure> {
        let (provider_id, access) = self.access_to(model).await?;
        let target = Target { provider_id: &provider_id, access: &access, model };
        self.ask(&target, request, Retries::usual(), listener).await
    }

    pub(super) async fn ask(
        &self,
        target: &Target<'_>,
        request: &Request,
        mut retries: Retries,
        listener: &mut Listener<'_>,
    ) -> Result<Completion, Failure> {
        let Target { provider_id, access, model } = *target;
        let mut simplifier = Simplifier::default();
        let mut all_images = None;
        let is_large =
            request.estimated_tokens > QUICKLY_ENCODED_TOKENS || request.images().next().is_some();
        loop {
            let encoded = cpu::run_in_place(is_large, || {
                let mut prompt =
                    Prompt::new(request, model, provider_id, &access.address, &simplifier.left_out);
                prompt.encode(access.kind.adapter()).map(|payload| (prompt, payload))
            });
            let (prompt, payload) = encoded.await??;
            let all_images = all_images.get_or_insert_with(|| prompt.images.clone());
            let (fault, redactor) = match self.endpoint(access).await {
                Ok(endpoint) => {
                    match attempt(&endpoint, &prompt, payload, simplifier.notices(), listener).await
                    {
                        Ok(ending) => {
                            let mut completion = completion(ending, target, &simplifier);
                            completion.refused_images = simplifier.refused_images(all_images);
                            self.remember_refusals(target, request, &prompt, &simplifier).await;
                            self.reread_context(target, endpoint);
                            return Ok(completion);
                        }
                        Err(fault) => (fault, endpoint.redactor),
                    }
                }
                Err(fault) => (fault, Redactor::default()),
            };
            self.note_fault(target.access, model, &fault);
            let failure = fault.failure(&redactor);
            match fault.next_step {
                _ if listener.has_output => return Err(Failure { overflow: false, ..failure }),
                NextStep::GiveUp => return Err(failure),
                NextStep::Retry(asked) => {
                    let Some(wait) = retries.next_wait(asked) else { return Err(failure) };
                    (listener.notify)(Output::Retrying { cause: failure.message, wait }).await;
                    tokio::time::sleep(wait).await;
                }
                NextStep::DropReplays if prompt.has_replays => simplifier.left_out.replays = true,
                _ => simplifier.after(&prompt, &fault, failure, fault.details(&redactor))?,
            }
        }
    }
}

async fn attempt(
    endpoint: &Endpoint,
    prompt: &Prompt<'_>,
    payload: Payload,
    notices: Vec<String>,
    listener: &mut Listener<'_>,
) -> Result<Ending, Fault> {
    let (adapter, silence) = (endpoint.kind.adapter(), prompt.model.max_silence());
    let response = endpoint.post(&payload, prompt.purpose, silence).await?;
    drop(payload);
    for cause in notices {
        (listener.notify)(Output::Retrying { cause, wait: Duration::ZERO }).await;
    }
    let parser = Parser::new(adapter.decoder(), &endpoint.redactor);
    stream::read(response, parser, silence, listener).await
}

fn completion(
    ending: Ending,
    Target { provider_id, model, .. }: &Target,
    simplifier: &Simplifier,
) -> Completion {
    let priced = model.prices.as_ref().zip(ending.usage);
    Completion {
        model: model.id.clone(),
        finish: ending.finish,
        calls: ending.calls,
        usage: ending.usage,
        cost: ending
            .cost
            .or(priced.map(|(prices, usage)| prices.cost(usage, ending.cache_write_tokens))),
        replay: ending.replay.map(|blocks| Replay {
            provider_id: (*provider_id).to_owned(),
            model: model.name.clone(),
            blocks,
            restarted: simplifier.left_out.replays,
        }),
        refused_parts: simplifier.refused_parts().map(|(part, _)| part).collect(),
        refused_images: Vec::new(),
    }
}

/// A fallback must be able to do all that the chosen model would have done.
fn can_take(fallback: &Model, chosen: &Model, request: &Request) -> bool {
    let needs_tools = chosen.tools && !request.tools.is_empty();
    request.estimated_tokens < fallback.context_tokens
        && (fallback.tools || !needs_tools)
        && request.images().all(|image| fallback.can_see(image) || !chosen.can_see(image))
}

impl Retries {
    pub fn usual() -> Self {
        Self(MAX_RETRIES)
    }

    pub fn none() -> Self {
        Self(0)
    }

    /// Unless the provider `asked` for one, it doubles each time, less up to a quarter so that
    /// waiting chats spread out.
    pub fn next_wait(&mut self, asked: Option<Duration>) -> Option<Duration> {
        let done = MAX_RETRIES - self.0;
        self.0 = self.0.checked_sub(1).filter(|_| asked <= Some(MAX_WAIT))?;
        let [jitter] = random::bytes();
        Some(asked.unwrap_or((FIRST_WAIT * (1 << done)).mul_f32(1.0 - f32::from(jitter) / 1024.0)))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { message: error.to_string(), overflow: false, status: None }
    }
}
