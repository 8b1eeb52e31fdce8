//! Uploading and downloading a large file.

use bulkhead_tests::Daemon;
use bytes::Bytes;
use reqwest::{Method, RequestBuilder};

use crate::nginx::Nginx;
use crate::panel::Panel;
use crate::timing::{Samples, forget_peak_memory, memory_mib, report_ratio};

const MEGABYTES: usize = 200;
const ROUNDS: u8 = 5;

pub async fn run() {
    let panel = Panel::start().await;
    let nginx = Nginx::start(&panel.source).await;
    let visitor = bulkhead_tests::Client::new(&nginx.url);
    let daemons = [panel.pid, panel.instance.pid(Daemon::Execd).await];
    let resident = daemons.map(|pid| memory_mib(pid, "VmRSS"));
    daemons.into_iter().for_each(forget_peak_memory);

    let mut samples: [Samples; 4] = Default::default();
    for round in 0..ROUNDS {
        let file = Bytes::from(vec![b'a' + round; MEGABYTES * 1_000_000]);
        let path = format!("/chats/{}/files/large", panel.new_chat().await);
        let ours = |method| panel.admin.request(method, &path);
        let theirs = |method| visitor.bare(method, &format!("/files/{round}"));
        samples[0].time(transfer(ours(Method::PUT).body(file.clone()))).await;
        samples[1].time(transfer(theirs(Method::PUT).body(file.clone()))).await;
        assert_eq!(samples[2].time(transfer(ours(Method::GET))).await, file.len());
        assert_eq!(samples[3].time(transfer(theirs(Method::GET))).await, file.len());
        // What nginx left unwritten would slow our next sync.
        nix::unistd::sync();
    }
    let [up, their_up, down, their_down] =
        samples.map(|it| MEGABYTES as f64 * 1000.0 / it.median());
    report_ratio("upload of 200 MB / nginx, which does not sync", up, their_up, "MB/s");
    report_ratio("download of 200 MB / nginx", down, their_down, "MB/s");
    let growth = [0, 1].map(|at| memory_mib(daemons[at], "VmHWM") - resident[at]);
    println!("  peak memory added: panel {:.1} MiB, execd {:.1} MiB", growth[0], growth[1]);
}

/// Returns the length of the response.
async fn transfer(request: RequestBuilder) -> usize {
    let (mut response, mut length) = (request.send().await.unwrap().error_for_status().unwrap(), 0);
    while let Some(chunk) = response.chunk().await.unwrap() {
        length += chunk.len();
    }
    length
}
