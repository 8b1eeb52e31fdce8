//! The admin's pages over years of records.

use bulkhead_tests::execd::Execd;

use super::{ROUNDS, report};
use crate::history::time_get;
use crate::panel::Panel;

/// Years of use are written straight into the database.
pub async fn pages(panel: &Panel, scale: usize) {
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
    let export = time_get(&panel.admin, "/admin/usage.csv", ROUNDS).await;
    report(&format!("export the usage of {users} people"), export);
    let audit = time_get(&panel.admin, "/admin/audit", ROUNDS).await;
    report(&format!("the audit page, {entries} entries and {runs} commands"), audit);
}
