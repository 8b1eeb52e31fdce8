//! Work that has no baseline, at a usual size and at ten times that.

mod admin;
mod chats;
mod computer;
mod files;

use bulkhead_tests::Site;
use serde_json::json;

use crate::corpus::Corpus;
use crate::panel::Panel;
use crate::timing::Samples;

const ROUNDS: u32 = 5;

pub async fn run() {
    for scale in [1, 10] {
        let (panel, mut corpus) = (Panel::start().await, Corpus::default());
        let chat = format!("/chats/{}", panel.new_chat().await);
        files::many_files(&panel.admin, &chat, &mut corpus, 1000 * scale).await;
        files::diff(&panel.admin, &chat, &mut corpus, 1000 * scale).await;
        files::documents(&panel.admin, &chat, &mut corpus, scale).await;
        files::versions(&panel.admin, &chat, &mut corpus, 100 * scale).await;
        admin::pages(&panel, scale).await;
        chats::import(&panel.admin, &mut corpus, 200 * scale).await;
        chats::relay(&panel, &mut corpus, 200 * scale).await;
        drop(panel);

        let commands = json!({ "enabled": true, "confirm": false });
        let settings = json!({ "commands": commands, "chats": { "titles": false } });
        let site = Site::with_settings(settings).await;
        chats::share(&site, 30 * scale).await;
        computer::kernel(&site, 10_000 * scale).await;
        computer::terminal(&site, 5 * scale).await;
        computer::preview(&site, scale).await;
        computer::packages(&site, 10 * scale).await;
    }
}

fn report(work: &str, milliseconds: f64) {
    println!("  {work}: {milliseconds:.1} ms");
}

/// Reports the time of work that cannot be repeated.
async fn once<T>(name: &str, work: impl Future<Output = T>) -> T {
    let mut samples = Samples::default();
    let result = samples.time(work).await;
    report(name, samples.median());
    result
}
