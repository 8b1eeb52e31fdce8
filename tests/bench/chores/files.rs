//! A workspace's files, their history and their previews.

use bulkhead_tests::Client;
use bulkhead_tests::samples::{made_by_python, zip_of};
use serde_json::json;

use super::{ROUNDS, once, report};
use crate::corpus::Corpus;
use crate::history::time_get;
use crate::timing::Samples;

pub async fn many_files(admin: &Client, chat: &str, corpus: &mut Corpus, count: usize) {
    let files =
        Vec::from_iter((0..count).map(|at| (format!("{}/{at}", at / 100), corpus.text(500))));
    let archive = zip_of(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))));
    admin.put_bytes(&format!("{chat}/files/in.zip"), archive).await.ok();
    let (mut extracting, paths) = (Samples::default(), json!({ "from": "in.zip", "to": "out" }));
    let done = extracting.time(admin.post(&format!("{chat}/workspace/extract"), paths)).await.ok();
    report(&format!("extract {count} files"), extracting.median());
    let zip = format!("{chat}/workspace/zip?path=out");
    report(&format!("zip {count} files"), time_get(admin, &zip, ROUNDS).await);

    let (mut undoing, mut redoing) = (Samples::default(), Samples::default());
    let restore = async |end: &str| {
        admin.post(&format!("{chat}/undo"), json!({ "step": done["changes"][end] })).await.ok()
    };
    // Many more, and the history would be long enough to lose its start.
    for _ in 0..3 {
        undoing.time(restore("before")).await;
        redoing.time(restore("after")).await;
    }
    report(&format!("undo making {count} files"), undoing.median());
    report(&format!("bring back {count} files"), redoing.median());
}

pub async fn diff(admin: &Client, chat: &str, corpus: &mut Corpus, count: usize) {
    let (path, mut lines) = (format!("{chat}/files/text"), Vec::new());
    lines.resize_with(count, || corpus.text(8));
    admin.put_bytes(&path, lines.join("\n")).await.ok();
    lines.iter_mut().step_by(20).for_each(|line| *line = corpus.text(8));
    let step = admin.put_bytes(&path, lines.join("\n")).await.ok();
    let (before, after) = (&step["before"], &step["after"]);
    let diff = format!("{chat}/workspace/diff?path=text&before={before}&after={after}");
    report(&format!("diff {count} lines, 5% changed"), time_get(admin, &diff, ROUNDS).await);
}

pub async fn documents(admin: &Client, chat: &str, corpus: &mut Corpus, scale: usize) {
    let (pages, rows, text) = (20 * scale, 2000 * scale, corpus.text(400));
    let pdf = format!(
        "import weasyprint\npage = '<p style=\"break-after: page\">{text}</p>'\n\
         weasyprint.HTML(string=page * {pages}).write_pdf(out)"
    );
    let xlsx = format!(
        "import openpyxl\nbook = openpyxl.Workbook()\n\
         for row in range({rows}): book.active.append([f'row {{row}}', *range(row, row + 9)])\n\
         book.save(out)"
    );
    for (name, size, code) in
        [("a.pdf", format!("{pages} pages"), pdf), ("a.xlsx", format!("{rows} rows"), xlsx)]
    {
        admin.put_bytes(&format!("{chat}/files/{name}"), made_by_python(&code).await).await.ok();
        // Once, since the panel remembers what it has read.
        let time = time_get(admin, &format!("{chat}/preview/{name}"), 1).await;
        report(&format!("preview {name}, {size}"), time);
    }
}

/// Ends by deleting the chat, with all that the others have put in it.
pub async fn versions(admin: &Client, chat: &str, corpus: &mut Corpus, count: usize) {
    let (path, mut saving) = (format!("{chat}/files/draft"), Samples::default());
    let first = admin.put_bytes(&format!("{chat}/files/first"), "first").await.ok();
    for _ in 0..count {
        saving.time(admin.put_bytes(&path, corpus.text(2000))).await.ok();
    }
    report(&format!("save one of {count} kept versions"), saving.median());
    let (revert, step) = (format!("{chat}/revert"), json!({ "step": first["before"] }));
    once(&format!("revert the step before {count} versions"), admin.post(&revert, step)).await.ok();
    once("delete the chat that has all these files", admin.delete(chat)).await.ok();
}
