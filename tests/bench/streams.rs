//! What relaying and saving a stream costs, and how many streams one machine holds.

use std::time::Duration;

use bulkhead_tests::eventually;
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use crate::nginx::Nginx;
use crate::panel::Panel;
use crate::source::{self, CHUNKS_PER_SECOND};
use crate::stamps::Reader;
use crate::timing::{Samples, cpu_time, memory_mib, report_ratio};

const RELAYED_STREAMS: usize = 40;
const CHUNKS: usize = 25 * CHUNKS_PER_SECOND as usize;
/// People do not all press Enter at once. The odd length keeps their chunks out of step, too.
const RAMP: Duration = Duration::from_millis(10_020);

pub async fn relay() {
    let panel = Panel::start().await;
    let nginx = Nginx::start(&panel.source).await;
    let per_chunk = |cpu: Duration| cpu.as_secs_f64() * 1e6 / (RELAYED_STREAMS * CHUNKS) as f64;

    let before = cpu_time(nginx.process.pid());
    let their_delays = through_nginx(&nginx, RELAYED_STREAMS).await;
    let baseline = per_chunk(cpu_time(nginx.process.pid()) - before);
    let before = cpu_time(panel.pid);
    let our_delays = through_panel(&panel, RELAYED_STREAMS).await;
    let ours = per_chunk(cpu_time(panel.pid) - before);
    report_ratio("CPU per chunk, 40 saved streams / nginx", ours, baseline, "µs");
    report_delays(RELAYED_STREAMS, &our_delays, &their_delays);
}

pub async fn crowd(streams: usize) {
    let panel = Panel::start().await;
    let baseline = through_nginx(&Nginx::start(&panel.source).await, streams).await;
    let ours = through_panel(&panel, streams).await;
    report_delays(streams, &ours, &baseline);
    println!("  the panel's peak memory: {:.0} MiB", memory_mib(panel.pid, "VmHWM"));
}

fn report_delays(streams: usize, ours: &Samples, baseline: &Samples) {
    for percent in [50, 99] {
        let work = format!("p{percent} delay, {streams} saved streams, none lost / nginx");
        report_ratio(&work, ours.percentile(percent), baseline.percentile(percent), "ms");
    }
}

async fn through_nginx(nginx: &Nginx, streams: usize) -> Samples {
    let request = source::request(&[json!({ "role": "user", "content": source::prompt(CHUNKS) })]);
    side_by_side(streams, async |_| Reader::send(&nginx.url, &request).await).await
}

async fn through_panel(panel: &Panel, streams: usize) -> Samples {
    let chats = join_all((0..streams).map(|_| panel.new_chat())).await;
    let begin = async |number: usize| {
        let reader = panel.follow(&chats[number]).await;
        panel.admin.say(&chats[number], &source::prompt(CHUNKS)).await;
        reader
    };
    let delays = side_by_side(streams, begin).await;
    for chat in &chats {
        let saved = eventually("the reply to end", async || {
            let reply = panel.admin.open(chat).await["messages"][1].take();
            (reply["status"] == "completed").then_some(reply)
        });
        assert_eq!(saved.await["parts"][0]["text"].as_str().unwrap().matches('@').count(), CHUNKS);
    }
    delays
}

async fn side_by_side(streams: usize, begin: impl AsyncFn(usize) -> Reader) -> Samples {
    let stream = async |number: usize| {
        sleep(RAMP.mul_f64(number as f64 / streams as f64)).await;
        let mut reader = begin(number).await;
        tokio::spawn(async move { reader.delays(CHUNKS).await }).await.unwrap()
    };
    join_all((0..streams).map(stream)).await.into_iter().collect()
}
