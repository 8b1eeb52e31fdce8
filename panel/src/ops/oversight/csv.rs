//! The audit log as CSV.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use serde_json::json;

use super::log::{AuditEntry, Filter, Reader};
use super::reading::ReadingAdmin;
use crate::base::csv;
use crate::base::error::Result;
use crate::features::core::Core;

const BATCH: usize = 2000;
const COLUMNS: &str = "time,kind,action,username,user_id,address,target,command,detail";

/// It fails rather than leave the runs out.
pub async fn export(
    core: Arc<Core>,
    admin: ReadingAdmin,
    filter: Filter,
) -> Result<impl Stream<Item = Result<String>>> {
    let mut reader = Reader::new(&core, admin, filter, BATCH).await?;
    let first = rows(reader.take(&core, BATCH).await?);
    let rest = stream::try_unfold((core, reader), |(core, mut reader)| async move {
        let entries = reader.take(&core, BATCH).await?;
        Ok((!entries.is_empty()).then(|| (rows(entries), (core, reader))))
    });
    Ok(stream::iter([Ok(csv::header(COLUMNS) + &first)]).chain(rest))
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
    csv::row(cells.map(Option::unwrap_or_default))
}
