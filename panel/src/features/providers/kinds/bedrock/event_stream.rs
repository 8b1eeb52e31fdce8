//! AWS's binary event stream, in which Bedrock's runtime wraps each of Anthropic's events.
//!
//! A frame is its length, its headers' length and a checksum of those two, then the headers, the
//! payload and a checksum of it all. Numbers have four bytes, big-endian.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::BytesMut;
use serde_json::{Value, json};

use crate::features::providers::fault::Fault;
use crate::features::providers::kinds::Decoder;
use crate::features::providers::reply::{Ending, Reply};

const PRELUDE_BYTES: usize = 12;
const MAX_FRAME_BYTES: usize = 8 << 20;

pub struct Stream {
    inner: Box<dyn Decoder>,
    unread: BytesMut,
}

impl Stream {
    pub fn around(inner: Box<dyn Decoder>) -> Self {
        Self { inner, unread: BytesMut::new() }
    }

    fn frame(&mut self, frame: &[u8], reply: &mut Reply) -> Result<(), Fault> {
        let rest = checked(frame).and_then(|frame| frame.get(PRELUDE_BYTES..));
        let parts =
            rest.zip(number(frame, 4)).and_then(|(rest, length)| rest.split_at_checked(length));
        let (headers, payload) = parts.ok_or_else(damaged)?;
        let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
        if let Some(event) = payload["bytes"].as_str() {
            let event = STANDARD.decode(event).map_err(Fault::unreadable)?;
            return self.inner.event(&String::from_utf8_lossy(&event), reply);
        }
        let Some(kind) = header(headers, ":exception-type").or(header(headers, ":error-code"))
        else {
            return Ok(());
        };
        let status = match kind {
            "throttlingException" => 429,
            "validationException" => 400,
            _ => 500,
        };
        let message =
            payload["message"].as_str().or(header(headers, ":error-message")).unwrap_or(kind);
        Err(Fault::from_event(&json!({ "code": status, "message": message })))
    }
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault> {
        self.inner.event(data, reply)
    }

    fn binary_type(&self) -> Option<&'static [u8]> {
        Some(b"application/vnd.amazon.eventstream")
    }

    fn binary(&mut self, bytes: &[u8], reply: &mut Reply) -> Result<(), Fault> {
        self.unread.extend_from_slice(bytes);
        while let Some(prelude) = self.unread.get(..PRELUDE_BYTES).filter(|_| !self.is_over()) {
            let length =
                checked(prelude).and_then(|prelude| number(prelude, 0)).ok_or_else(damaged)?;
            if length > MAX_FRAME_BYTES {
                return Err(Fault::too_large("8 MiB"));
            }
            if self.unread.len() < length {
                break;
            }
            let frame = self.unread.split_to(length);
            self.frame(&frame, reply)?;
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.inner.is_over()
    }

    fn finish(&mut self, reply: &mut Reply) -> Result<Ending, Fault> {
        self.inner.finish(reply)
    }
}

fn damaged() -> Fault {
    Fault::unreadable("a damaged frame")
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// Without the checksum at its end, if that is right.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (content, sum) = bytes.split_last_chunk()?;
    let mut crc = flate2::Crc::new();
    crc.update(content);
    (crc.sum() == u32::from_be_bytes(*sum)).then_some(content)
}

/// A header of text is its name's length and name, the type 7, two bytes of length and the text.
fn header<'a>(headers: &'a [u8], name: &str) -> Option<&'a str> {
    let start = [&[name.len() as u8], name.as_bytes(), &[7]].concat();
    let at = headers.windows(start.len()).position(|window| window == start)?;
    let (length, rest) = headers[at + start.len()..].split_first_chunk()?;
    std::str::from_utf8(rest.get(..u16::from_be_bytes(*length).into())?).ok()
}
