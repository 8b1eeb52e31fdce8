//! Mail, as the internet carries it (eml) and as Outlook saves it (msg).

mod outlook;

use encoding_rs::{Encoding, UTF_8};
use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders, PartType};
pub use outlook::outlook;

use super::problem::{Problem, Result};
use super::prose::{Prose, escaped, plain_html};

pub struct Attachment {
    pub name: String,
    /// "txt" or "html" for text, whose bytes are then UTF-8.
    pub kind: String,
    pub bytes: Vec<u8>,
}

impl Attachment {
    fn new(name: &str, bytes: &[u8]) -> Self {
        let ending = name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let kind = match ending.as_str() {
            "xlsm" => "xlsx",
            "txt" | "csv" | "md" | "ics" | "json" | "xml" | "log" | "html" => {
                if str::from_utf8(bytes).is_ok() { "txt" } else { "" }
            }
            other => other,
        };
        Self { name: name.into(), kind: kind.into(), bytes: bytes.into() }
    }
}

pub fn internet(bytes: &[u8]) -> Result<Prose> {
    let decoded = Encoding::for_bom(bytes).map(|_| UTF_8.decode(bytes).0);
    let bytes = decoded.as_deref().map_or(bytes, str::as_bytes).trim_ascii_start();
    // Old Macs end lines with CR alone.
    let has_line_feeds = bytes.contains(&b'\n');
    let line_end = |byte: &u8| if *byte == b'\r' && !has_line_feeds { b'\n' } else { *byte };
    let bytes: Vec<_> = bytes.iter().map(line_end).collect();
    let message = MessageParser::default().parse(&bytes);
    let message = message.ok_or_else(|| Problem::damaged("it has no mail headers"))?;
    let mut html = heading(&[
        ("Subject", message.subject().unwrap_or_default().into()),
        ("From", people(message.from())),
        ("To", people(message.to())),
        ("Cc", people(message.cc())),
        ("Bcc", people(message.bcc())),
        ("Date", message.date().map(|date| date.to_rfc3339()).unwrap_or_default()),
    ]);
    for part in message.html_bodies() {
        match &part.body {
            PartType::Html(body) => html += body,
            PartType::Text(body) => html += &plain_html(body),
            _ => html += "<p>(image)</p>",
        }
    }
    Ok(Prose::mail(html, message.attachments().map(attachment).collect()))
}

fn attachment(part: &MessagePart) -> Attachment {
    let name = part.attachment_name().or(part.message().and_then(Message::subject));
    let attachment = Attachment::new(name.unwrap_or("unnamed"), part.contents());
    let kind = match part.body {
        PartType::Text(_) if attachment.kind != "rtf" => "txt",
        PartType::Html(_) => "html",
        PartType::Message(_) => "eml",
        _ => return attachment,
    };
    Attachment { kind: kind.into(), ..attachment }
}

fn people(addresses: Option<&Address>) -> String {
    let all = addresses.into_iter().flat_map(Address::iter);
    let all = all.map(|it| person(it.name().unwrap_or_default(), it.address().unwrap_or_default()));
    all.collect::<Vec<_>>().join(", ")
}

fn person(name: &str, address: &str) -> String {
    match (name, address) {
        ("", only) | (only, "") => only.into(),
        _ if name == address => name.into(),
        _ => format!("{name} <{address}>"),
    }
}

fn heading(fields: &[(&str, String)]) -> String {
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let lines = fields.map(|(name, value)| format!("{name}: {}<br>", escaped(value)));
    format!("<p>{}</p>", lines.collect::<String>())
}
