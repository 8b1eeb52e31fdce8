//! Work that has no baseline, at a usual size and at ten times that.

use bulkhead_tests::Client;
use bulkhead_tests::execd::Execd;
use bulkhead_tests::samples::{made_by_python, zip_of};
use serde_json::json;

use crate::corpus::Corpus;
use crate::history::time_get;
use crate::panel::Panel;
use crate::timing::Samples;

const ROUNDS: u32 = 5;

pub async fn run() {
    for scale in [1, 10] {
        let (panel, mut corpus) = (Panel::start().await, Corpus::default());
        let chat = format!("/chats/{}", panel.new_chat().await);
        many_files(&panel.admin, &chat, &mut corpus, 1000 * scale).await;
        diff(&panel.admin, &chat, &mut corpus, 1000 * scale).await;
        documents(&panel.admin, &chat, &mut corpus, scale).await;
        admin_pages(&panel, scale).await;
    }
}

fn report(work: &str, milliseconds: f64) {
    println!("  {work}: {milliseconds:.1} ms");
}

async fn many_files(admin: &Client, chat: &str, corpus: &mut Corpus, count: usize) {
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

async fn diff(admin: &Client, chat: &str, corpus: &mut Corpus, count: usize) {
    let (path, mut lines) = (format!("{chat}/files/text"), Vec::new());
    lines.resize_with(count, || corpus.text(8));
    admin.put_bytes(&path, lines.join("\n")).await.ok();
    lines.iter_mut().step_by(20).for_each(|line| *line = corpus.text(8));
    let step = admin.put_bytes(&path, lines.join("\n")).await.ok();
    let (before, after) = (&step["before"], &step["after"]);
    let diff = format!("{chat}/workspace/diff?path=text&before={before}&after={after}");
    report(&format!("diff {count} lines, 5% changed"), time_get(admin, &diff, ROUNDS).await);
}

async fn documents(admin: &Client, chat: &str, corpus: &mut Corpus, scale: usize) {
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

/// Years of use are written straight into the database.
async fn admin_pages(panel: &Panel, scale: usize) {
    let (users, entries, runs) = (50 * scale, 100_000 * scale, 200 * scale);
    let db =
        rusqlite::Connection::open(panel.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    let numbers = |count: usize| {
        format!("WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {count})")
    };
    db.execute_batch(&format!(
        "{} INSERT INTO usage SELECT 'user' || (i / 1095), date('now', 'start of month',
             (27 - i / 3 % 365) || ' days'), 'model' || (i % 3), 9, 9000, 0, 900, 0.1 FROM n;
         {} INSERT INTO audit (at, user_id, username, action, target, detail)
             SELECT unixepoch() * 1000 - {entries} + i, 'user' || (i % {users}), 'name', 'login', '', '{{}}'
             FROM n;",
        numbers(users * 365 * 3),
        numbers(entries),
    ))
    .unwrap();
    let workspace = Execd::connect(&panel.instance).await.workspace("user", "runs");
    for _ in 0..runs {
        workspace.output("true").await;
    }
    let usage = time_get(&panel.admin, "/admin/usage", ROUNDS).await;
    report(&format!("the usage page, a year of {users} people"), usage);
    let audit = time_get(&panel.admin, "/admin/audit", ROUNDS).await;
    report(&format!("the audit page, {entries} entries and {runs} commands"), audit);
}
