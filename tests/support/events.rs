//! Reading a stream of server-sent events.

use std::num::NonZeroUsize;

use bytes::Bytes;
use reqwest::RequestBuilder;
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

use crate::within;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Empty until the stream has given one.
    pub id: String,
    pub name: String,
    pub data: Value,
}

pub struct Events {
    /// Every event read so far.
    pub seen: Vec<Event>,
    response: reqwest::Response,
    decoder: SseDecoder,
    unread: Bytes,
}

impl Events {
    /// Returns once the server has accepted the request, so no later event is missed.
    pub async fn open(request: RequestBuilder) -> Self {
        let response = within("an event stream", request.send()).await.unwrap();
        assert_eq!(response.status(), 200, "the event stream was refused");
        let decoder = SseDecoder::with_limit(NonZeroUsize::new(64 << 20).unwrap());
        Self { seen: Vec::new(), response, decoder, unread: Bytes::new() }
    }

    /// None once the stream has ended or broken.
    pub async fn next(&mut self) -> Option<Event> {
        let what = format!("an event after {:?}", self.seen.last());
        within(&what, self.read()).await
    }

    /// Reads up to the next event of this name. Fails if the turn ends first.
    pub async fn wait_for(&mut self, name: &str) -> Event {
        loop {
            match self.next().await {
                Some(event) if event.name == name => return event,
                Some(event) if event.name != "done" => {}
                _ => panic!("no {name} event came; saw {:#?}", self.seen),
            }
        }
    }

    /// Reads to the end of the turn, and returns its `done` event.
    pub async fn finish(&mut self) -> Event {
        self.wait_for("done").await
    }

    /// The data of the events of this name that were read so far.
    pub fn named(&self, name: &str) -> Vec<&Value> {
        self.seen.iter().filter(|event| event.name == name).map(|event| &event.data).collect()
    }

    /// The reply's text so far.
    pub fn text(&self) -> String {
        self.named("text").iter().map(|data| data["text"].as_str().unwrap()).collect()
    }

    async fn read(&mut self) -> Option<Event> {
        loop {
            match self.decoder.next(&mut self.unread).map(Result::unwrap) {
                Some(SseEvent::Message(message)) => {
                    self.seen.push(Event {
                        id: message.last_event_id.as_deref().unwrap_or_default().to_owned(),
                        name: message.event.into_owned(),
                        data: serde_json::from_str(&message.data).expect("an event's data is JSON"),
                    });
                    return self.seen.last().cloned();
                }
                Some(_) => {}
                None => self.unread = self.response.chunk().await.ok()??,
            }
        }
    }
}
