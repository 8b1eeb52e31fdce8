//! Crashes, a full disk, stalls and excess. `BULKHEAD_LONG=1` runs these at full length.

mod crashes;
mod disk;
mod excess;
mod heavy;
mod soak;
mod stalls;
mod undo;

use bulkhead_proto::wire::operator_client::OperatorClient;
use bulkhead_proto::wire::{Empty, KillRequest, Lane};
use bulkhead_tests::{Client, Daemon, Instance, Recorded, Reply, eventually, footprint};
use rusqlite::Connection;
use serde_json::{Value, json};

/// A message of the form `[tool, arguments]` makes that call. Any other gets [`long_answer`].
fn do_as_told(request: &Recorded) -> Reply {
    let last = request.body["messages"].as_array().unwrap().last().unwrap();
    let text = last["content"].as_str().unwrap_or_default();
    let call = text.lines().find_map(|line| serde_json::from_str::<(String, Value)>(line).ok());
    match call {
        _ if last["role"] == "tool" => Reply::new().text("Done."),
        Some((tool, arguments)) => Reply::new().tool_call(&tool, arguments),
        None if text.contains("Stall") => Reply::new().text("Half").hang(),
        None if text.contains("Wait") => Reply::new().text("Half").gate("wait").text(" and half"),
        None => (long_answer().split_inclusive(' '))
            .fold(Reply::new(), |reply, word| reply.text(word).delay_ms(4)),
    }
}

fn long_answer() -> String {
    (0..40).map(|number| format!("word{number} ")).collect()
}

fn order(tool: &str, arguments: Value) -> String {
    json!([tool, arguments]).to_string()
}

fn command(script: &str) -> String {
    order("run_command", json!({ "command": script }))
}

/// A reply, an upload, a command and a download, in a new chat.
async fn assert_works(person: &Client) {
    let chat = person.new_chat().await;
    assert_eq!(person.turn(&chat, "Hello").await.text(), long_answer());
    person.upload(&chat, "a", "text").await;
    let events = person.turn(&chat, &command("cp a b")).await;
    assert_eq!(person.file(&chat, "b").await.as_deref(), Some("text"), "{:#?}", events.seen);
}

/// No command is left, and neither the database nor the audit log is damaged.
async fn assert_sound(instance: &Instance) {
    let execd = instance.pid(Daemon::Execd).await;
    let mut operator =
        OperatorClient::new(bulkhead_proto::connect(&instance.operator_socket()).unwrap());
    eventually("every sandbox to be gone", async || {
        let runs = operator.list_runs(Empty {}).await.ok()?.into_inner().runs;
        // A computer lasts, but with nothing in it.
        if runs.iter().all(|run| run.lane() == Lane::Computer) {
            for run in &runs {
                let _ = operator.kill(KillRequest { run: run.run }).await;
            }
        }
        (runs.is_empty() && footprint::sandbox_cgroups(execd) == 0).then_some(())
    })
    .await;
    operator.verify_audit(Empty {}).await.unwrap();

    let db = Connection::open(instance.data_dir().join("panel/bulkhead.db")).unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
    assert!(!db.prepare("PRAGMA foreign_key_check").unwrap().exists([]).unwrap());
    assert!(!instance.log().contains("panicked"));
}
