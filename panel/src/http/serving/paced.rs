//! A request's body that fails if it stalls or only trickles.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::BoxError;
use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::{Instant, Sleep, sleep};

/// So a body must bring a kilobyte a second, on average.
const EARNED_PER_BYTE: Duration = Duration::from_millis(1);

/// Waiting for the client uses up patience, and bytes earn it back. The handler's own time is free.
pub struct Paced {
    body: Incoming,
    most: Duration,
    left: Duration,
    waiting: Option<Pin<Box<Sleep>>>,
}

impl Paced {
    pub fn new(body: Incoming, patience: Duration) -> Self {
        Self { body, most: patience, left: patience, waiting: None }
    }
}

impl Body for Paced {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Self { body, most, left, waiting } = self.get_mut();
        let Poll::Ready(frame) = Pin::new(body).poll_frame(context)? else {
            ready!(waiting.get_or_insert_with(|| Box::pin(sleep(*left))).as_mut().poll(context));
            return Poll::Ready(Some(Err(io::Error::from(io::ErrorKind::TimedOut).into())));
        };
        if let Some(timer) = waiting.take() {
            *left = timer.deadline().saturating_duration_since(Instant::now());
        }
        let bytes = frame.as_ref().and_then(Frame::data_ref).map_or(0, Bytes::len);
        *left = (*left + EARNED_PER_BYTE * bytes as u32).min(*most);
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
