//! Every metric, with its meaning.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rusqlite::Connection;

use super::page::Page;
use super::{BUCKET_SECONDS, RESPONSE_MICROSECONDS, RESPONSES, RESPONSES_BY_TIME, STATUS_CLASSES};
use crate::agent::turn;
use crate::base::error::{Error, Result};
use crate::features::core::Core;
use crate::store::db::Queries;

const STORED_GAUGES: [(&str, &str, &str); 5] = [
    ("bulkhead_users", "Active accounts.", "SELECT count(*) FROM users WHERE active"),
    (
        "bulkhead_turns_running",
        "Turns under way, with those that wait for a person.",
        "SELECT count(*) FROM messages WHERE status = 'running' AND call_id IS NULL",
    ),
    (
        "bulkhead_approvals_pending",
        "Calls that wait for a person.",
        "SELECT count(*) FROM approvals WHERE NOT spent AND decision IS NULL",
    ),
    (
        "bulkhead_database_bytes",
        "The size of the database.",
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    ),
    (
        "bulkhead_last_backup_timestamp_seconds",
        "When the newest backup was written; 0 if the audit log has none.",
        "SELECT at / 1000 FROM audit WHERE action = 'backup' ORDER BY id DESC LIMIT 1",
    ),
];

pub async fn report(core: &Core) -> Result<String> {
    let mut page = core.db.read(stored).await?;
    counted(&mut page);
    page.family("bulkhead_provider_faults_total", "counter", "Failed attempts to call a model.")
        .sample(&[], core.providers.faults());
    let rows = core.db.most_rows_in_a_write();
    page.gauge("bulkhead_largest_write_rows", "The most rows that one write has changed.", rows);
    process(&mut page)?;
    let status = core.execd.status().await.ok();
    page.gauge("bulkhead_execd_up", "Whether execd answers.", u8::from(status.is_some()));
    if let Some(status) = status {
        page.gauge("bulkhead_commands_running", "Commands in a sandbox.", status.running);
        page.gauge("bulkhead_commands_queued", "Commands that wait for a slot.", status.queued);
        page.gauge("bulkhead_command_slots", "How many commands may run at once.", status.slots);
        let paused = u8::from(status.paused);
        page.gauge("bulkhead_commands_paused", "Whether the operator paused commands.", paused);
    }
    Ok(page.text)
}

fn stored(db: &Connection) -> Result<Page> {
    let mut page = Page::default();
    for (name, help, sql) in STORED_GAUGES {
        page.gauge(name, help, db.value::<i64>(sql, [])?.unwrap_or(0));
    }
    let sql = "SELECT model, sum(calls), sum(input_tokens), sum(output_tokens), sum(dollars)
               FROM usage GROUP BY model";
    let models: Vec<(String, [f64; 4])> = db.all(sql, [], |row| {
        Ok((row.get(0)?, [row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?]))
    })?;
    let columns = [
        ("bulkhead_model_calls_total", "Calls of a model."),
        ("bulkhead_model_input_tokens_total", "Tokens sent to a model."),
        ("bulkhead_model_output_tokens_total", "Tokens that a model wrote."),
        ("bulkhead_model_dollars_total", "What a model cost, at the prices that are set."),
    ];
    for (column, (name, help)) in columns.into_iter().enumerate() {
        page.family(name, "counter", help);
        models.iter().for_each(|(model, sums)| page.sample(&[("model", model)], sums[column]));
    }
    Ok(page)
}

fn counted(page: &mut Page) {
    page.family("bulkhead_http_responses_total", "counter", "Replies of the API.");
    for (class, count) in STATUS_CLASSES.iter().zip(&RESPONSES) {
        page.sample(&[("status", class)], count.get());
    }
    page.family("bulkhead_http_response_seconds", "histogram", "Time to a reply's headers.");
    let mut total = 0;
    for (most, count) in BUCKET_SECONDS.iter().zip(&RESPONSES_BY_TIME) {
        total += count.get();
        let most = if most.is_finite() { most.to_string() } else { "+Inf".into() };
        page.part("_bucket", &[("le", &most)], total);
    }
    page.part("_sum", &[], RESPONSE_MICROSECONDS.get() as f64 / 1e6);
    page.part("_count", &[], total);

    page.family("bulkhead_turns_total", "counter", "Turns that have ended.");
    for (ending, count) in turn::counts::by_ending() {
        page.sample(&[("status", ending)], count);
    }
}

fn process(page: &mut Page) -> Result<()> {
    let usage = getrusage(UsageWho::RUSAGE_SELF).map_err(Error::internal)?;
    let seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    page.family("process_cpu_seconds_total", "counter", "The panel's CPU time.")
        .sample(&[], seconds);
    page.gauge("bulkhead_peak_memory_bytes", "The panel's peak memory.", usage.max_rss() * 1024);
    page.family("bulkhead_build_info", "gauge", "The panel's version.")
        .sample(&[("version", env!("CARGO_PKG_VERSION"))], 1);
    Ok(())
}
