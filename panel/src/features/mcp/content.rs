//! A tool's result, redacted and sorted into text and files.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use crate::store::secrets::Redactor;

pub struct Outcome {
    pub ok: bool,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// The address and the type are the server's word, and may be empty.
    File {
        uri: String,
        media_type: String,
        data: Vec<u8>,
    },
}

impl Outcome {
    pub(super) fn read(result: &Value, redactor: &Redactor) -> Self {
        let ok = result["isError"] != true;
        let clean = |text: &str| if ok { redactor.text(text).into() } else { redactor.error(text) };
        let blocks = result["content"].as_array().map(Vec::as_slice).unwrap_or_default();
        let mut pieces: Vec<_> =
            blocks.iter().map(|block| piece(block, &clean, redactor)).collect();
        // A server that sends both is meant to say the same in each.
        if !result["structuredContent"].is_null() && !blocks.iter().any(|it| it["type"] == "text") {
            let mut structured = result["structuredContent"].clone();
            redactor.json(&mut structured);
            pieces.push(Piece::Text(clean(&structured.to_string())));
        }
        Self { ok, pieces }
    }
}

fn piece(block: &Value, clean: &dyn Fn(&str) -> String, redactor: &Redactor) -> Piece {
    let block = block.get("resource").unwrap_or(block);
    let field = |name: &str| clean(block[name].as_str().unwrap_or_default());
    if block["text"].is_string() {
        return Piece::Text(field("text"));
    }
    if block["type"] == "resource_link" {
        let link =
            format!("[Resource {}: {}] {}", field("name"), field("uri"), field("description"));
        return Piece::Text(link.trim_end().into());
    }
    let encoded = block["data"].as_str().or(block["blob"].as_str());
    let encoded = encoded.map(|text| text.replace(['\r', '\n', '='], ""));
    let Some(Ok(mut data)) = encoded.map(|text| STANDARD_NO_PAD.decode(text)) else {
        return Piece::Text("[A part of the result was malformed, and left out.]".into());
    };
    if let Ok(Cow::Owned(redacted)) = str::from_utf8(&data).map(|text| redactor.text(text)) {
        data = redacted.into();
    }
    Piece::File { uri: field("uri"), media_type: field("mimeType"), data }
}
