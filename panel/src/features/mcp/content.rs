//! A tool's result, redacted and sorted into text and files.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use crate::store::secrets::Redactor;

pub struct Outcome {
    pub ok: bool,
    /// The call was sent and never answered.
    pub unknown: bool,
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
        if !result["structuredContent"].is_null() && !repeats(&result["structuredContent"], blocks)
        {
            let mut structured = result["structuredContent"].clone();
            redactor.json(&mut structured);
            pieces.push(Piece::Text(clean(&structured.to_string())));
        }
        Self { ok, unknown: false, pieces }
    }

    /// `cause` starts the sentence.
    pub(super) fn unknown(cause: &str) -> Self {
        let told = format!(
            "{cause}, so the outcome is unknown: the call may have taken effect, or may yet. Do \
             not repeat it. Check what it did, or tell the user."
        );
        Self { ok: false, unknown: true, pieces: vec![Piece::Text(told)] }
    }
}

/// Whether the blocks already say all of it. SDKs wrap a value that is no object in one field.
fn repeats(structured: &Value, blocks: &[Value]) -> bool {
    let says = |block: &Value, value: &Value| {
        let text = block["text"].as_str();
        block == value
            || text.is_some_and(|text| {
                value == text || serde_json::from_str(text).is_ok_and(|it: Value| it == *value)
            })
    };
    let is_said = |value: &Value| {
        let one_by_one =
            value.as_array().filter(|items| !items.is_empty() && items.len() == blocks.len());
        blocks.iter().any(|block| says(block, value))
            || one_by_one
                .is_some_and(|items| blocks.iter().zip(items).all(|(it, item)| says(it, item)))
    };
    let wrapped = structured.as_object().filter(|fields| fields.len() == 1);
    is_said(structured) || wrapped.is_some_and(|fields| fields.values().all(is_said))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn structured_content_is_passed_on_unless_the_text_repeats_it() {
        for (texts, structured, pieces) in [
            (vec!["Found 2 boats."], json!({ "boats": ["Petrel", "Skua"] }), 2),
            (vec![], json!({ "boats": [] }), 1),
            (vec!["{\n  \"knots\": 4\n}"], json!({ "knots": 4 }), 1),
            (vec!["calm"], json!({ "result": "calm" }), 1),
            (vec!["Petrel", "Skua"], json!({ "result": ["Petrel", "Skua"] }), 2),
        ] {
            let blocks: Vec<_> =
                texts.iter().map(|it| json!({ "type": "text", "text": it })).collect();
            let result = json!({ "content": blocks, "structuredContent": structured });
            assert_eq!(
                Outcome::read(&result, &Redactor::default()).pieces.len(),
                pieces,
                "{result}"
            );
        }
    }
}
