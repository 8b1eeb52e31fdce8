//! A Jupyter notebook as its cells and what they printed.

use std::fmt::Write as _;

use encoding_rs::UTF_8;
use serde_json::Value;

/// What is no notebook is given as it is, so that a model can mend it.
pub fn text(bytes: &[u8]) -> String {
    let source = UTF_8.decode(bytes).0;
    let notebook: Value = serde_json::from_str(&source).unwrap_or_default();
    let Some(cells) = notebook["cells"].as_array() else { return source.into_owned() };
    let language = notebook["metadata"]["language_info"]["name"].as_str().unwrap_or_default();
    let mut text = String::new();
    for (number, cell) in (1..).zip(cells) {
        let (kind, source) = (joined(&cell["cell_type"]), joined(&cell["source"]));
        let source = if kind == "code" { format!("```{language}\n{source}\n```") } else { source };
        let _ = write!(text, "[Cell {number}, {kind}]\n\n{source}\n\n");
        for output in cell["outputs"].as_array().into_iter().flatten() {
            let _ = write!(text, "Output:\n```\n{}\n```\n\n", shown(output));
        }
    }
    text
}

fn shown(output: &Value) -> String {
    let data = &output["data"];
    match output["output_type"].as_str() {
        Some("stream") => joined(&output["text"]),
        Some("error") => format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"])),
        _ if data.as_object().is_some_and(|it| it.keys().any(|key| key.starts_with("image/"))) => {
            format!("(image) {}", joined(&data["text/plain"]))
        }
        _ => {
            let page = dom_query::Document::from(joined(&data["text/html"]));
            let rich = bulkhead_markup::markdown(&page.root()).unwrap_or_default();
            let forms = [joined(&data["text/markdown"]), rich, joined(&data["text/plain"])];
            forms.into_iter().find(|form| !form.is_empty()).unwrap_or("(not text)".into())
        }
    }
}

/// The format has a text either whole or as a list of its lines.
fn joined(text: &Value) -> String {
    let lines = text.as_array().map_or(std::slice::from_ref(text), Vec::as_slice);
    lines.iter().filter_map(Value::as_str).collect::<String>().trim_end().to_owned()
}
