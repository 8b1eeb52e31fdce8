//! The audit log as CSV in which no cell can act as a formula.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use serde_json::json;

use super::log::{AuditEntry, Filter, Reader};
use super::reading::ReadingAdmin;
use crate::base::error::Result;
use crate::features::core::Core;

const BATCH: usize = 2000;
/// Without the byte order mark, Excel does not read it as UTF-8.
const HEADER: &str = "\u{feff}time,kind,action,username,user_id,address,target,command,detail\r\n";

/// It fails rather than leave the runs out.
pub async fn export(
    core: Arc<Core>,
    admin: ReadingAdmin,
    filter: Filter,
) -> Result<impl Stream<Item = Result<String>>> {
    let mut reader = Reader::new(admin, filter, BATCH)?;
    let first = rows(reader.take(&core, BATCH).await?);
    let rest = stream::try_unfold((core, reader), |(core, mut reader)| async move {
        let entries = reader.take(&core, BATCH).await?;
        Ok((!entries.is_empty()).then(|| (rows(entries), (core, reader))))
    });
    Ok(stream::iter([Ok(HEADER.to_owned() + &first)]).chain(rest))
}

fn rows(entries: Vec<AuditEntry>) -> String {
    entries.into_iter().map(row).collect()
}

fn row(entry: AuditEntry) -> String {
    let cells = [
        Timestamp::from_millisecond(entry.at).ok().map(|time| format!("{time:.3}")),
        json!(entry.kind).as_str().map(str::to_owned),
        Some(entry.action),
        entry.username,
        entry.user_id,
        entry.address,
        Some(entry.target),
        entry.command,
        Some(entry.detail.to_string()),
    ];
    cells.map(|text| cell(&text.unwrap_or_default())).join(",") + "\r\n"
}

/// An apostrophe goes before a formula's first sign wherever a cell might begin. Where the list
/// separator is a semicolon, spreadsheets ignore our quotes, and also split there and at line ends.
fn cell(text: &str) -> String {
    let (mut quoted, mut may_begin) = (String::from('"'), true);
    for character in text.chars() {
        if may_begin && "=+-@＝＋－＠".contains(character) {
            quoted.push('\'');
        }
        if character == '"' {
            quoted.push('"');
        }
        quoted.push(character);
        let skipped = character.is_whitespace() || character.is_control() || character == '"';
        may_begin = ";\t\r\n".contains(character) || (may_begin && skipped);
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn a_formula_is_disarmed_wherever_a_cell_might_begin_and_other_text_is_kept() {
        assert_eq!(cell("=1+1"), r#""'=1+1""#);
        assert_eq!(cell(" \t@SUM(A1)"), "\" \t'@SUM(A1)\"");
        assert_eq!(cell("a;\"=1\n-2"), "\"a;\"\"'=1\n'-2\"");
        assert_eq!(cell("ls -l, \"a@b\" 你好"), r#""ls -l, ""a@b"" 你好""#);
    }
}
