//! What keeps the two daemons apart from each other and from the host. Each refusal has a control.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use bulkhead_proto::wire::Empty;
use bulkhead_proto::wire::daemon_client::DaemonClient;
use bulkhead_tests::{
    Daemon, FakeProvider, Instance, Process, account, as_account, binary, connect_as, open_folder,
};
use nix::sched::{CloneFlags, setns};
use nix::unistd::Pid;
use serde_json::Value;

const ROOT: (u32, u32) = (0, 0);
const STRANGER: (u32, u32) = (64_102, 64_102);

/// Uploads a file through the panel, and finds where execd keeps it.
async fn workspace_file(instance: &Instance) -> PathBuf {
    let admin = instance.set_up().await;
    admin.add_provider(&FakeProvider::start().await).await;
    let chat = admin.new_chat().await;
    admin.put_bytes(&format!("/chats/{chat}/files/private.txt"), "private").await.ok();
    let mut find = Command::new("find");
    let found = find.arg(instance.data_dir()).args(["-name", "private.txt"]).output().unwrap();
    String::from_utf8(found.stdout).unwrap().lines().next().unwrap().into()
}

fn connect_from_network_of(pid: Pid, address: SocketAddr) -> io::Result<TcpStream> {
    let network = File::open(format!("/proc/{pid}/ns/net")).unwrap();
    let connect = move || {
        setns(network, CloneFlags::CLONE_NEWNET).unwrap();
        TcpStream::connect(address)
    };
    thread::spawn(connect).join().unwrap()
}

async fn admitted(ids: (u32, u32), socket: &Path) -> bool {
    DaemonClient::new(connect_as(ids, socket).await).status(Empty {}).await.is_ok()
}

#[tokio::test]
async fn neither_account_can_read_the_others_state() {
    let instance = Instance::start().await;
    let (file, panel_state) = (workspace_file(&instance).await, instance.data_dir().join("panel"));
    let reach = |name| {
        as_account(account(name), || (fs::read(&file).is_ok(), fs::read_dir(&panel_state).is_ok()))
    };
    assert_eq!(reach("bulkhead"), (false, true));
    assert_eq!(reach("bulkhead-exec"), (true, false));
}

/// Under execd's own account, as when an ordinary user runs both, so permissions stop nothing.
#[tokio::test]
async fn a_confined_panel_cannot_open_a_workspace_file_or_start_a_program() {
    let instance = Instance::start().await;
    let file = workspace_file(&instance).await;
    let (uid, gid) = account("bulkhead-exec");
    let state = open_folder();
    let own_file = state.path().join("own");
    fs::write(&own_file, "").unwrap();
    for path in [state.path(), &own_file] {
        std::os::unix::fs::chown(path, Some(uid), Some(gid)).unwrap();
    }

    // By descriptor, since the account may not be able to enter the build folder.
    let mut probe = Command::new("/proc/self/fd/0");
    probe.stdin(File::open(binary("bulkhead")).unwrap()).uid(uid).gid(gid).current_dir("/");
    probe.args(["probe", "--state-dir"]).arg(state.path());
    let output = probe
        .arg("--execd-socket")
        .arg(instance.exec_socket())
        .args([&file, &own_file])
        .output()
        .unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let allowed = |attempt: &str| {
        ["before", "after"].map(|stage| report[stage][attempt].as_str().unwrap() == "allowed")
    };

    let access = |file: &Path| ["read", "write"].map(|verb| format!("{verb} {}", file.display()));
    let forbidden = ["start a program", "signal a process", "listen on a port"].map(String::from);
    for attempt in access(&file).iter().chain(&forbidden) {
        assert_eq!(allowed(attempt), [true, false], "{attempt}: {report:#}");
    }
    let needed = ["look up a name", "list its addresses", "read TLS roots", "sort on disk"]
        .map(String::from);
    for attempt in access(&own_file).iter().chain(&needed) {
        assert_eq!(allowed(attempt), [true, true], "{attempt}: {report:#}");
    }
}

#[tokio::test]
async fn the_serving_panel_cannot_follow_a_link_out_of_its_state_folder() {
    let (state, outside) = (open_folder(), open_folder());
    let mut serve = Command::new(binary("bulkhead"));
    serve.args(["serve", "--listen", "127.0.0.1:0", "--state-dir"]).arg(state.path());
    serve.arg("--execd-socket").arg(state.path().join("none.sock"));
    Process::spawn(&mut serve).rest_of_line(bulkhead_tests::READY).await;

    for entry in fs::read_dir(state.path()).unwrap().map(Result::unwrap).collect::<Vec<_>>() {
        let moved = outside.path().join(entry.file_name());
        fs::rename(entry.path(), &moved).unwrap();
        std::os::unix::fs::symlink(moved, entry.path()).unwrap();
    }
    let mut panel = Process::spawn(&mut serve);
    assert!(!panel.exit().await.success());
    assert!(!panel.log().contains(bulkhead_tests::READY));
}

#[tokio::test]
async fn a_second_panel_does_not_start_on_the_same_database() {
    let state = open_folder();
    let mut serve = Command::new(binary("bulkhead"));
    serve.args(["serve", "--listen", "127.0.0.1:0", "--state-dir"]).arg(state.path());
    serve.arg("--execd-socket").arg(state.path().join("none.sock"));
    let mut first = Process::spawn(&mut serve);
    first.rest_of_line(bulkhead_tests::READY).await;
    let mut second = Process::spawn(&mut serve);
    assert!(!second.exit().await.success());
    assert!(second.log().contains("another panel is running"), "{}", second.log());
}

#[tokio::test]
async fn every_thread_of_the_running_panel_is_confined() {
    let instance = Instance::start().await;
    instance.set_up().await;
    let panel = instance.pid(Daemon::Panel).await;
    let field = |status: &str, name: &str| {
        status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().to_owned()
    };
    let filters = |status: &str| field(status, "Seccomp_filters:").parse::<u32>().unwrap();
    let unconfined = filters(&fs::read_to_string("/proc/self/status").unwrap());

    let threads = fs::read_dir(format!("/proc/{panel}/task")).unwrap().flatten();
    let threads: Vec<_> =
        threads.flat_map(|task| fs::read_to_string(task.path().join("status"))).collect();
    assert!(threads.len() > 1);
    for status in threads {
        assert_eq!(filters(&status), unconfined + 1);
        assert_eq!([field(&status, "NoNewPrivs:"), field(&status, "Umask:")], ["1", "0077"]);
        assert_eq!(field(&status, "CapPrm:").trim_matches('0'), "");
    }

    // Not dumpable: even its own account cannot look inside.
    let look = || fs::read(format!("/proc/{panel}/environ")).map_err(|error| error.kind());
    assert_eq!(as_account(account("bulkhead"), look), Err(ErrorKind::PermissionDenied));
    assert!(look().is_ok());
}

#[tokio::test]
async fn execd_cannot_reach_a_listener_on_the_hosts_loopback() {
    let instance = Instance::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let execd = instance.pid(Daemon::Execd).await;

    assert!(connect_from_network_of(instance.pid(Daemon::Panel).await, address).is_ok());
    assert!(connect_from_network_of(execd, address).is_err());
    let routes = fs::read_to_string(format!("/proc/{execd}/net/route")).unwrap();
    assert_eq!(routes.lines().skip(1).count(), 0, "{routes}");
}

#[tokio::test]
async fn each_socket_admits_only_its_own_caller() {
    let instance = Instance::start().await;
    let (exec, operator) = (instance.exec_socket(), instance.operator_socket());
    // So that only execd's check of its peer stands in the way.
    for socket in [&exec, &operator] {
        fs::set_permissions(socket, Permissions::from_mode(0o666)).unwrap();
        as_account(STRANGER, || std::os::unix::net::UnixStream::connect(socket)).unwrap();
    }

    assert!(!admitted(STRANGER, &exec).await);
    assert!(!admitted(STRANGER, &operator).await);
    assert!(!admitted(account("bulkhead"), &operator).await);
    assert!(admitted(account("bulkhead"), &exec).await);
    assert!(admitted(ROOT, &operator).await);
}
