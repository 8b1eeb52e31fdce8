//! Installing packages for a chat and for the site, through the gateway, from an index on loopback.

mod asking;
mod chat;
mod site;
mod upstream;

use bulkhead_tests::{Asker, Index, Options, Outcome, Site, assert_has, eventually};
use serde_json::{Value, json};

const GREET: &str = "def main(): print('hello')";

async fn site_and_index(execd_toml: &str) -> (Site, Index) {
    let options = Options { execd_toml: Some(execd_toml.into()), ..Options::default() };
    let (site, index) = (Site::start_with(options).await, Index::start().await);
    let commands = json!({ "enabled": true, "confirm": false });
    site.admin.change_settings(json!({ "commands": commands, "packages": index.settings() })).await;
    index.add_wheel("greet", GREET, &[], &index);
    (site, index)
}

async fn answering(site: &Site, chat: &str, command: &str, decision: &str) -> Outcome {
    Asker::Main.call(site, chat, "run_command", json!({ "command": command }), decision).await
}

/// The result's text, with packages allowed if that is asked.
async fn run(site: &Site, chat: &str, command: &str) -> Value {
    answering(site, chat, command, "chat").await.result["output"].take()
}

pub(super) async fn set_python(site: &Site, requirements: &str) -> Value {
    site.admin.put("/admin/python", json!({ "requirements": requirements })).await.ok();
    eventually("the install", async || {
        Some(site.admin.get("/admin/python").await.ok())
            .filter(|it| it["change"]["running"] == false)
    })
    .await
}
