//! What a service manager and a package need of the program.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::Command;

use bulkhead_tests::{Client, Process, READY, binary, open_folder, within};
use nix::sys::signal::Signal;

#[tokio::test]
async fn the_confined_panel_says_when_it_is_ready_and_stops_cleanly() {
    let folder = open_folder();
    let path = folder.path().join("notify").display().to_string();
    let names = [
        (path.clone(), SocketAddr::from_pathname(&path)),
        (format!("@{path}"), SocketAddr::from_abstract_name(&path)),
    ];
    for (name, address) in names {
        let manager = UnixDatagram::bind_addr(&address.unwrap()).unwrap();
        manager.set_nonblocking(true).unwrap();
        let manager = tokio::net::UnixDatagram::from_std(manager).unwrap();
        let heard = async || {
            let mut message = [0; 64];
            let length = within("a notification", manager.recv(&mut message)).await.unwrap();
            message[..length].to_vec()
        };
        let state = folder.path().join("panel");
        let mut serve = Command::new(binary("bulkhead"));
        serve.args(["serve", "--listen", "127.0.0.1:0", "--state-dir"]).arg(&state);
        serve.arg("--execd-socket").arg(state.join("absent.sock"));
        let mut panel = Process::spawn(serve.env("NOTIFY_SOCKET", name));

        assert_eq!(heard().await, b"READY=1");
        let address = panel.rest_of_line(READY).await;
        Client::new(&format!("http://{address}")).get("/health").await.ok();
        panel.signal(Signal::SIGTERM);
        assert_eq!(heard().await, b"STOPPING=1");
        assert!(panel.exit().await.success());
    }
}

#[test]
fn the_program_prints_its_manual_and_completions() {
    for (arguments, part) in
        [(&["manual"][..], ".TH bulkhead"), (&["completions", "bash"], "reset-password")]
    {
        let output = Command::new(binary("bulkhead")).args(arguments).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(part), "{output:?}");
    }
}
