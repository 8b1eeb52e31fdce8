//! One completion: admitted, made, charged, and given whole or as a stream.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::answer::Writer;
use super::intake::Room;
use super::request::Asked;
use super::running::RunningCall;
use super::{ApiError, ApiUser, Incoming, ModelApi, find};
use crate::base::acting;
use crate::base::error::Error;
use crate::features::providers::{Completion, Listener, Model, Output, Request, Usage};
use crate::features::usage::{self, Meter};

/// Within the time that proxies allow a response to be silent.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub enum Answer {
    Whole(Value),
    /// Server-sent events. Dropping it cancels the call.
    Stream(BoxStream<'static, Bytes>),
}

enum Piece {
    Output(Output),
    End(Box<Result<(Completion, Usage), ApiError>>),
}

struct Call {
    pieces: mpsc::Receiver<Piece>,
    writer: Writer,
    include_usage: bool,
    _task: AbortOnDropHandle<()>,
}

impl ModelApi {
    pub async fn complete(
        &self,
        ApiUser(user): ApiUser,
        body: Incoming<impl Stream<Item = Result<Bytes, Error>>>,
    ) -> Result<Answer, ApiError> {
        let (asked, room) =
            self.completions.take(&user.id, body, Asked::weigh, Asked::parse).await?;
        let running = self.running.begin(&user.id);
        let earlier = running.earlier_owners();
        let (id, user_id) = (asked.model.clone(), user.id.clone());
        let model = self
            .db
            .read(move |db| usage::admit_api_call(db, &user, find(db, &id)?, &earlier))
            .await?;
        asked.check_fits(&model)?;

        let writer = Writer::new(&model.id, asked.request.options.stop.clone());
        let (sender, pieces) = mpsc::channel(16);
        let run = self.clone().run(user_id.clone(), model, asked.request, sender, (running, room));
        let task = tokio::spawn(acting::for_user(&user_id, run));
        let call = Call {
            pieces,
            writer,
            include_usage: asked.include_usage,
            _task: AbortOnDropHandle::new(task),
        };
        if asked.stream { call.streamed().await } else { call.whole().await }
    }

    async fn run(
        self,
        user_id: String,
        model: Model,
        request: Request,
        sender: mpsc::Sender<Piece>,
        running: (RunningCall, Room),
    ) {
        let mut meter = Meter::start(&self.db, &user_id, &model, &request);
        let listener = Listener::new(|output| {
            meter.count(&output);
            let sent = sender.send(Piece::Output(output));
            async { drop(sent.await) }
        });
        let ending = match self.providers.complete(&model, request, listener).await {
            Ok(completion) => meter
                .completed(&completion)
                .await
                .map(|usage| (completion, usage))
                .map_err(ApiError::from),
            Err(failure) => {
                meter.failed();
                Err(failure.into())
            }
        };
        // Before the caller hears of the end, since they may ask again at once.
        drop(running);
        let _ = sender.send(Piece::End(Box::new(ending))).await;
    }
}

impl Call {
    async fn next(&mut self) -> Piece {
        let lost = || Piece::End(Box::new(Err(Error::Internal.into())));
        self.pieces.recv().await.unwrap_or_else(lost)
    }

    async fn whole(mut self) -> Result<Answer, ApiError> {
        loop {
            match self.next().await {
                Piece::Output(output) => self.writer.collect(output),
                Piece::End(ending) => {
                    let (completion, usage) = (*ending)?;
                    return Ok(Answer::Whole(self.writer.whole(completion, usage)));
                }
            }
        }
    }

    /// The response waits for the first events, so that a refusal has its own status.
    async fn streamed(mut self) -> Result<Answer, ApiError> {
        let (first, is_last) = self.events().await?;
        let rest = stream::unfold((!is_last).then_some(self), |call| async {
            let mut call = call?;
            let (events, is_last) =
                call.events().await.unwrap_or_else(|error| (error.event(), true));
            Some((events, (!is_last).then_some(call)))
        });
        Ok(Answer::Stream(stream::iter([first]).chain(rest).map(Bytes::from).boxed()))
    }

    /// What is to be sent next, and whether it is the end.
    async fn events(&mut self) -> Result<(String, bool), ApiError> {
        let deadline = Instant::now() + KEEP_ALIVE;
        loop {
            match timeout_at(deadline, self.next()).await {
                Err(_) => return Ok((": waiting\n\n".into(), false)),
                Ok(Piece::Output(output)) => {
                    if let Some(event) = self.writer.event(output) {
                        return Ok((event, false));
                    }
                }
                Ok(Piece::End(ending)) => {
                    let (completion, usage) = (*ending)?;
                    return Ok((
                        self.writer.last_events(completion, self.include_usage.then_some(usage)),
                        true,
                    ));
                }
            }
        }
    }
}
