//! Starting, and doing nothing.

use std::time::Duration;

use bulkhead_tests::Daemon;

use crate::panel::Panel;
use crate::source;
use crate::timing::{Samples, memory_mib};

const STARTS: u32 = 9;
const IDLE: Duration = Duration::from_secs(15);

pub async fn run() {
    let (mut panel, mut starts) = (Panel::start().await, Samples::default());
    for _ in 0..STARTS {
        panel.instance.stop().await;
        let start = async {
            panel.instance.start_again().await;
            panel.instance.visitor().get("/ready").await.ok();
        };
        starts.time(start).await;
    }
    println!("  from `bulkhead up` to ready: {:.0} ms", starts.median());

    let admin = panel.instance.visitor();
    admin.log_in("admin", bulkhead_tests::PASSWORD).await.ok();
    let chat = admin.post("/chats", serde_json::json!({ "model": crate::panel::MODEL })).await.id();
    admin.turn(&chat, &source::prompt(10)).await;
    tokio::time::sleep(IDLE).await;
    let panel_mib = memory_mib(panel.instance.pid(Daemon::Panel).await, "VmRSS");
    let execd_mib = memory_mib(panel.instance.pid(Daemon::Execd).await, "VmRSS");
    println!(
        "  resident, idle after a login and a turn: {:.1} MiB (panel {panel_mib:.1}, execd {execd_mib:.1})",
        panel_mib + execd_mib
    );
}
