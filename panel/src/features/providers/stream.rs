//! From the bytes of a response to outputs and an ending.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sse_core::{SseDecoder, SseEvent};

use super::Output;
use super::endpoint::{next_chunk, read_json};
use super::fault::Fault;
use super::kinds::Decoder;
use super::reply::{Ending, Reply};
use crate::store::secrets::Redactor;

const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(8 << 20).unwrap();
const MAX_STREAM_BYTES: usize = 256 << 20;
/// Keep-alives count as signs of life, so silence alone would never end such a stream.
const MAX_STREAM_TIME: Duration = Duration::from_secs(2 * 60 * 60);

/// The part without I/O.
pub struct Parser {
    events: SseDecoder,
    decoder: Box<dyn Decoder>,
    bytes: usize,
    pub reply: Reply,
}

impl Parser {
    pub fn new(decoder: Box<dyn Decoder>, redactor: &Redactor) -> Self {
        let events = SseDecoder::with_limit(MAX_EVENT_BYTES);
        Self { events, decoder, bytes: 0, reply: Reply::new(redactor) }
    }

    pub fn is_over(&self) -> bool {
        self.decoder.is_over()
    }

    fn count(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.bytes += bytes.len();
        if self.bytes > MAX_STREAM_BYTES {
            Err(Fault::too_large("256 MiB on the wire"))
        } else {
            Ok(())
        }
    }

    pub fn feed_binary(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.count(bytes)?;
        self.decoder.binary(bytes, &mut self.reply)
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<(), Fault> {
        self.count(bytes)?;
        while !self.is_over()
            && let Some(event) = self.events.next(&mut bytes)
        {
            if let SseEvent::Message(event) = event.map_err(|_| Fault::too_large("8 MiB"))?
                && !event.data.trim().is_empty()
            {
                self.decoder.event(event.data.trim(), &mut self.reply)?;
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Ending, Fault> {
        // Some servers leave out the last blank line. Half an event is a stream that broke off.
        self.feed(b"\n\n").map_err(Fault::or_ended_early)?;
        let ending = self.decoder.finish(&mut self.reply)?;
        self.reply.end(ending)
    }
}

/// Who is told of each output, and whether any of the reply has reached them.
pub struct Listener<'a> {
    pub notify: Box<dyn FnMut(Output) -> BoxFuture<'a, ()> + Send + 'a>,
    pub has_output: bool,
}

impl<'a> Listener<'a> {
    pub fn new<Told>(mut notify: impl FnMut(Output) -> Told + Send + 'a) -> Self
    where
        Told: Future<Output = ()> + Send + 'a,
    {
        Self { notify: Box::new(move |output| notify(output).boxed()), has_output: false }
    }

    async fn pass_on(&mut self, reply: &mut Reply) {
        for output in reply.take_outputs() {
            self.has_output = true;
            (self.notify)(output).await;
        }
    }
}

pub async fn read(
    mut response: Response,
    mut parser: Parser,
    silence: Duration,
    listener: &mut Listener<'_>,
) -> Result<Ending, Fault> {
    let media_type = response.headers().get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    if media_type.starts_with(b"text/html") {
        return Err(Fault::unreadable("a web page"));
    }
    if media_type.starts_with(b"application/json") {
        // An error with status 200, or a server that does not stream.
        parser.decoder.event(&read_json(response).await?.to_string(), &mut parser.reply)?;
    } else {
        let (started, is_binary) =
            (Instant::now(), parser.decoder.binary_type() == Some(media_type));
        while !parser.is_over()
            && let Some(chunk) = next_chunk(&mut response, silence).await?
        {
            let fed = if is_binary { parser.feed_binary(&chunk) } else { parser.feed(&chunk) };
            listener.pass_on(&mut parser.reply).await;
            fed?;
            if started.elapsed() > MAX_STREAM_TIME {
                return Err(Fault::too_large("two hours"));
            }
        }
        // The connection is reused only if the body is read to its end, which need not delay us.
        tokio::spawn(async move {
            let _ = tokio::time::timeout(Duration::from_secs(1), response.chunk()).await;
        });
    }
    let ending = parser.finish();
    listener.pass_on(&mut parser.reply).await;
    ending
}
