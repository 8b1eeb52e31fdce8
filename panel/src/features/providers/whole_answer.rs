//! A call that is answered with one JSON document, and not with a stream.

use serde_json::Value;

use super::complete::Retries;
use super::endpoint::{Access, Payload, read_json_up_to};
use super::fault::{Fault, NextStep};
use super::{Failure, Model, Providers, Purpose};
use crate::store::secrets::Redactor;

impl Providers {
    /// Waits out passing faults. Any text that is taken from the answer must pass the redactor.
    pub(super) async fn post_for_json(
        &self,
        access: &Access,
        model: &Model,
        payload: &Payload,
        max_bytes: usize,
    ) -> Result<(Value, Redactor), Failure> {
        let mut retries = Retries::usual();
        loop {
            let (fault, redactor) = match self.endpoint(access).await {
                Ok(endpoint) => {
                    let response = endpoint.post(payload, Purpose::Api, model.max_silence());
                    match async { read_json_up_to(response.await?, max_bytes).await }.await {
                        Ok(answer) if answer["error"].is_null() => {
                            return Ok((answer, endpoint.redactor));
                        }
                        Ok(answer) => (Fault::from_event(&answer["error"]), endpoint.redactor),
                        Err(fault) => (fault, endpoint.redactor),
                    }
                }
                Err(fault) => (fault, Redactor::default()),
            };
            self.note_fault(access, model, &fault);
            let wait = match fault.next_step {
                NextStep::Retry(asked) => retries.next_wait(asked),
                _ => None,
            };
            tokio::time::sleep(wait.ok_or_else(|| fault.failure(&redactor))?).await;
        }
    }
}
