//! How much of real documents a model is shown, and how soon.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use bulkhead_tests::samples::escaped;
use serde_json::Value;

use crate::panel::Panel;
use crate::timing::Samples;

const MAX_ROUNDS: u32 = 20;

/// Reads every file in `folder`. A file `NAME.md` there has the text expected of `NAME`.
pub async fn run(folder: Option<&Path>, rounds: u32) {
    let Some(folder) = folder else { return println!("  not run: it needs --documents FOLDER") };
    let panel = Panel::start().await;
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending != "md"));
    files.sort();
    let (mut times, mut recalls) = (BTreeMap::<_, Vec<Samples>>::new(), Vec::new());
    for file in &files {
        let name = file.file_name().unwrap().to_str().unwrap();
        let (samples, preview) = time(&panel, name, fs::read(file).unwrap(), rounds).await;
        if let Some(cause) = preview["detail"].as_str() {
            println!("  {name}: {cause}");
        } else {
            times.entry(file.extension().unwrap().to_str().unwrap()).or_default().push(samples);
        }
        if let Ok(expected) = fs::read_to_string(folder.join(format!("{name}.md"))) {
            recalls.push((recall(&expected, preview["text"].as_str().unwrap_or_default()), name));
        }
    }
    for (kind, each) in times {
        let (count, slowest) = (each.len(), each.iter().map(Samples::median).fold(0.0, f64::max));
        let median = Samples::from_iter(each).median();
        println!(
            "  {kind}, {count} files: {median:.1} ms, and {slowest:.1} ms for the slowest file"
        );
    }
    recalls.sort_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((least, name)) = recalls.first() {
        let mean = recalls.iter().map(|it| it.0).sum::<f64>() / recalls.len() as f64;
        println!(
            "  expected words, {} files: {mean:.1}%, and {least:.1}% for {name}",
            recalls.len()
        );
    }
}

/// From the request to the reply, through a sandbox. Each round has a new chat, and so no cache.
async fn time(panel: &Panel, name: &str, bytes: Vec<u8>, rounds: u32) -> (Samples, Value) {
    let (mut samples, mut preview) = (Samples::default(), Value::Null);
    for _ in 0..rounds.min(MAX_ROUNDS) {
        let chat = panel.new_chat().await;
        panel.admin.upload(&chat, name, bytes.clone()).await;
        let address = format!("/chats/{chat}/preview/{}", escaped(name));
        preview = samples.time(panel.admin.get(&address)).await.body;
    }
    (samples, preview)
}

/// The percentage of the expected words that were found, each counted as often as it is expected.
fn recall(expected: &str, found: &str) -> f64 {
    // The expected texts stand in for images with comments, and escape these signs.
    let prose = expected.split("<!--").map(|part| part.split_once("-->").map_or(part, |it| it.1));
    let expected = prose.collect::<String>().replace("&lt;", "<").replace("&gt;", ">");
    let (expected, found) = (words(&expected.replace("&amp;", "&")), words(found));
    let matched = expected.iter().map(|(word, count)| found.get(word).unwrap_or(&0).min(count));
    100.0 * matched.sum::<usize>() as f64 / expected.values().sum::<usize>().max(1) as f64
}

fn words(text: &str) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        *counts.entry(word.to_lowercase()).or_default() += 1;
    }
    counts
}
