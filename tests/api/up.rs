//! `bulkhead up`, as an operator meets it.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bulkhead_tests::{
    Client, Daemon, FakeProvider, Instance, Options, PASSWORD, Process, READY, account, binary,
    eventually, open_folder,
};
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use serde_json::json;
use tempfile::TempDir;

/// No account has it.
const ORDINARY_USER: u32 = 64_101;

fn up(program: &Path, data: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["up", "--listen", "127.0.0.1:0", "--data-dir"]).arg(data);
    command
}

/// The same command, run by `wrapper`.
fn through(wrapper: &[&str], command: &Command) -> Command {
    let mut outer = Command::new(wrapper[0]);
    outer.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    outer
}

async fn healthy(command: &mut Command) -> (Process, Client) {
    let mut up = Process::spawn(command);
    let visitor = Client::new(&format!("http://{}", up.rest_of_line(READY).await));
    visitor.get("/health").await.ok();
    (up, visitor)
}

/// What a command that must fail printed.
async fn refusal(command: &mut Command) -> String {
    let mut up = Process::spawn(command);
    assert_eq!(up.exit().await.code(), Some(1));
    up.log()
}

/// Copies of the programs, in a folder whose permissions the test can choose.
fn installed() -> TempDir {
    let folder = open_folder();
    let programs = ["bulkhead", "bulkhead-execd", "bulkhead-tools", "bulkheadctl"].map(binary);
    // In another process, so that no fork of this one holds them open for writing.
    assert!(Command::new("install").args(programs).arg(folder.path()).status().unwrap().success());
    folder
}

fn home_of_ordinary_user() -> TempDir {
    let home = open_folder();
    chown(home.path(), Some(ORDINARY_USER), Some(ORDINARY_USER)).unwrap();
    home
}

fn run_in_sandbox(data: &Path, script: &str) -> String {
    let mut run = Command::new(binary("bulkheadctl"));
    run.current_dir(data).args(["--socket", "run/operator.sock", "run", "--workspace", "w", "--"]);
    let output = run.args(["sh", "-c", script]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn uid_of(pid: Pid) -> u32 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.split_once("Uid:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

fn network_of(pid: Pid) -> PathBuf {
    fs::read_link(format!("/proc/{pid}/ns/net")).unwrap()
}

async fn ended(pid: Pid) {
    let status = format!("/proc/{pid}/status");
    let alive = || fs::read_to_string(&status).is_ok_and(|status| !status.contains("zombie"));
    eventually("a daemon to end", async || (!alive()).then_some(())).await;
}

/// The groups that a process is in and this test is not.
fn own_cgroups(pid: Pid) -> Vec<PathBuf> {
    let table = |pid: Pid| fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap();
    let (ours, theirs) = (table(Pid::this()), table(pid));
    let differing = theirs.lines().filter(|line| !ours.lines().any(|our| our == *line));
    let places = differing.map(|line| line.split_once(':').unwrap().1.replacen(':', "", 1));
    let groups: Vec<PathBuf> =
        places.map(|place| format!("/sys/fs/cgroup/{place}").into()).collect();
    assert!(!groups.is_empty() && groups.iter().all(|group| group.is_dir()), "{groups:?}");
    groups
}

async fn removed(groups: &[PathBuf]) {
    let gone = async || groups.iter().all(|group| !group.exists()).then_some(());
    eventually("the cgroups to be removed", gone).await;
}

#[tokio::test]
async fn each_daemon_has_its_own_account_and_folder() {
    let instance = Instance::start().await;
    for (daemon, name, folder) in
        [(Daemon::Panel, "bulkhead", "panel"), (Daemon::Execd, "bulkhead-exec", "execd")]
    {
        let state = fs::metadata(instance.data_dir().join(folder)).unwrap();
        assert_eq!(uid_of(instance.pid(daemon).await), account(name).0);
        assert_eq!((state.uid(), state.mode() & 0o777), (account(name).0, 0o700));
    }
    assert_eq!(run_in_sandbox(instance.data_dir(), "echo hello"), "hello\n");
}

#[tokio::test]
async fn the_set_up_link_is_printed_until_there_is_an_admin() {
    let mut instance = Instance::start().await;
    let link = format!("{}/setup#{}", instance.url(), instance.setup_token().await);
    assert!(instance.log().contains(&link));

    instance.set_up().await;
    instance.restart().await;
    instance.visitor().log_in("admin", PASSWORD).await.ok();
    assert!(!instance.log().contains("/setup#"));
}

#[tokio::test]
async fn a_signal_stops_both_daemons_and_removes_the_cgroup() {
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        let data = open_folder();
        let mut command =
            through(&["env", "--default-signal"], &up(&binary("bulkhead"), data.path()));
        let (mut up, _) = healthy(&mut command).await;
        let daemons = ["bulkhead", "bulkhead-execd"].map(|name| up.child(name).unwrap());
        let groups = own_cgroups(daemons[1]);

        up.signal(signal);
        assert!(up.exit().await.success(), "{signal}");
        assert!(!up.log().contains("bulkhead:"), "{signal} drew a complaint");
        assert!(daemons.iter().all(|pid| !Path::new(&format!("/proc/{pid}")).exists()));
        removed(&groups).await;
    }
}

#[tokio::test]
async fn under_nohup_it_outlives_the_terminal() {
    let data = open_folder();
    let (mut up, _) =
        healthy(&mut through(&["nohup"], &up(&binary("bulkhead"), data.path()))).await;
    up.signal(Signal::SIGHUP);
    // It takes signals in order, so it would stop before it noticed this.
    nix::sys::signal::kill(up.child("bulkhead").unwrap(), Signal::SIGKILL).unwrap();
    up.rest_of_line("the panel stopped").await;
}

#[tokio::test]
async fn the_daemons_die_with_it_and_the_next_start_tidies_up() {
    let mut instance = Instance::start().await;
    let (panel, execd) = (instance.pid(Daemon::Panel).await, instance.pid(Daemon::Execd).await);
    let groups = own_cgroups(execd);

    instance.supervisor().signal(Signal::SIGKILL);
    ended(panel).await;
    ended(execd).await;
    instance.restart().await;
    removed(&groups).await;
    assert_eq!(run_in_sandbox(instance.data_dir(), "echo again"), "again\n");
}

#[tokio::test]
async fn a_daemon_that_dies_is_restarted_while_the_other_runs_on() {
    let instance = Instance::start().await;
    for (dying, other) in [(Daemon::Panel, Daemon::Execd), (Daemon::Execd, Daemon::Panel)] {
        let (old, untouched) = (instance.pid(dying).await, instance.pid(other).await);
        instance.crash(dying).await;
        assert_ne!(instance.pid(dying).await, old);
        assert_eq!(instance.pid(other).await, untouched);
    }
    assert_eq!(run_in_sandbox(instance.data_dir(), "echo back"), "back\n");
}

#[tokio::test]
async fn restarts_slow_down_while_a_daemon_keeps_failing() {
    let mut instance = Instance::start().await;
    instance.keep_execd_down().await;
    instance.supervisor().rest_of_line("starting it again in 400ms").await;
    instance.visitor().get("/health").await.ok();

    instance.revive_execd().await;
    assert_eq!(run_in_sandbox(instance.data_dir(), "echo back"), "back\n");
}

#[tokio::test]
async fn it_works_from_a_closed_home_with_a_long_and_odd_path() {
    let home = installed();
    fs::set_permissions(home.path(), Permissions::from_mode(0o700)).unwrap();
    let data = home.path().join("数据 $HOME #1 ".repeat(8)).join("data");
    assert!(data.as_os_str().len() > 107);

    let (mut up, admin) = healthy(&mut up(&home.path().join("bulkhead"), &data)).await;
    let token = up.rest_of_line("/setup#").await;
    let body = json!({ "token": token, "username": "admin", "password": PASSWORD });
    admin.post("/setup", body).await.ok();
    let provider = bulkhead_tests::FakeProvider::start().await;
    admin.add_provider(&provider).await;
    let file = format!("/chats/{}/files/a.txt", admin.new_chat().await);
    admin.put_bytes(&file, "through both daemons").await.ok();
    assert_eq!(admin.get(&file).await.text(), "through both daemons");
    assert_eq!(run_in_sandbox(&data, "echo hello > f; cat f"), "hello\n");

    assert_eq!(fs::metadata(home.path()).unwrap().mode() & 0o777, 0o700);
    assert!(fs::read_dir(data.join("panel")).unwrap().count() > 0, "the state is on the real disk");
}

#[tokio::test]
async fn it_reads_a_configuration_that_only_root_may() {
    let data = open_folder();
    let config = data.path().join("panel.toml");
    fs::write(&config, "listen = '127.0.0.1:0'").unwrap();
    fs::set_permissions(&config, Permissions::from_mode(0o600)).unwrap();
    healthy(Command::new(binary("bulkhead")).args(["up", "--data-dir"]).arg(data.path())).await;
}

#[tokio::test]
async fn first_starts_at_the_same_time_create_the_accounts_once() {
    let etc = open_folder();
    for (file, text) in [("passwd", "root:x:0:0::/root:/bin/sh\n"), ("group", "root:x:0:\n")] {
        fs::write(etc.path().join(file), text).unwrap();
    }
    let roots = "ssl/certs/ca-certificates.crt";
    fs::create_dir_all(etc.path().join("ssl/certs")).unwrap();
    fs::copy(Path::new("/etc").join(roots), etc.path().join(roots)).unwrap();
    let script = "mount --bind \"$0\" /etc && exec \"$@\"";
    let fresh_machine = ["unshare", "--mount", "sh", "-c", script, etc.path().to_str().unwrap()];
    let folders = [open_folder(), open_folder(), open_folder()];
    let mut ups = folders.each_ref().map(|data| {
        Process::spawn(&mut through(&fresh_machine, &up(&binary("bulkhead"), data.path())))
    });
    for up in &mut ups {
        up.rest_of_line(READY).await;
    }

    let accounts = fs::read_to_string(etc.path().join("passwd")).unwrap();
    let names: Vec<_> = accounts.lines().filter_map(|line| line.split(':').next()).collect();
    assert_eq!(names, ["root", "bulkhead", "bulkhead-exec"]);
}

#[tokio::test]
async fn an_ordinary_user_gets_an_offline_execd_and_a_private_data_folder() {
    let (programs, home) = (installed(), home_of_ordinary_user());
    let data = home.path().join(".local/share/bulkhead");
    let mut command = Command::new(programs.path().join("bulkhead"));
    command.args(["up", "--listen", "127.0.0.1:0"]).uid(ORDINARY_USER).gid(ORDINARY_USER);
    command.env_clear().env("HOME", home.path());
    let (up, _) = healthy(&mut command).await;

    let [panel, execd] = ["bulkhead", "bulkhead-execd"].map(|name| up.child(name).unwrap());
    assert_eq!([uid_of(panel), uid_of(execd)], [ORDINARY_USER; 2]);
    assert_eq!(network_of(panel), network_of(Pid::this()));
    assert_ne!(network_of(execd), network_of(Pid::this()));
    for folder in ["panel", "execd", "run"] {
        assert_eq!(fs::metadata(data.join(folder)).unwrap().mode() & 0o777, 0o700);
    }
    drop(up);

    // This user has no systemd to get a cgroup from.
    fs::write(data.join("execd.toml"), "sandbox.allow_without_cgroup = true").unwrap();
    let _up = healthy(&mut command).await;
    let mut run = Command::new(programs.path().join("bulkheadctl"));
    run.uid(ORDINARY_USER).gid(ORDINARY_USER).arg("--socket").arg(data.join("run/operator.sock"));
    let output = run.args(["run", "--workspace", "w", "--", "echo", "nested"]).output().unwrap();
    assert_eq!(output.stdout, b"nested\n", "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn through_sudo_the_callers_own_data_is_handed_over_to_two_accounts() {
    let (programs, home) = (installed(), home_of_ordinary_user());
    let (program, data) = (programs.path().join("bulkhead"), home.path().join("data"));
    let (mut alone, admin) =
        healthy(up(&program, &data).uid(ORDINARY_USER).gid(ORDINARY_USER)).await;
    let token = alone.rest_of_line("/setup#").await;
    admin
        .post("/setup", json!({ "token": token, "username": "ada", "password": PASSWORD }))
        .await
        .ok();
    admin.add_provider(&FakeProvider::start().await).await;
    let file = format!("/chats/{}/files/a.txt", admin.new_chat().await);
    admin.put_bytes(&file, "kept").await.ok();
    alone.signal(Signal::SIGTERM);
    alone.exit().await;
    std::os::unix::fs::symlink(home.path(), data.join("panel/link")).unwrap();

    let (apart, admin) =
        healthy(up(&program, &data).env("SUDO_UID", ORDINARY_USER.to_string())).await;
    admin.log_in("ada", PASSWORD).await.ok();
    assert_eq!(admin.get(&file).await.text(), "kept");
    assert_eq!(admin.get("/admin/sandbox").await.ok()["shared_account"], false, "{}", apart.log());
    assert_eq!(fs::metadata(home.path()).unwrap().uid(), ORDINARY_USER);
}

#[tokio::test]
async fn the_daemons_inherit_no_secret_from_the_shell() {
    let data = open_folder();
    let secret = data.path().join("secret");
    let shell = ["sh", "-c", "exec \"$@\" 7> \"$0\"", secret.to_str().unwrap()];
    let mut command = through(&shell, &up(&binary("bulkhead"), data.path()));
    let (up, _) = healthy(command.env("SOME_API_KEY", "hunter2")).await;

    let inherited = |pid: Pid| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap();
        let descriptor = fs::read_link(format!("/proc/{pid}/fd/7")).unwrap_or_default();
        (String::from_utf8_lossy(&environment).contains("hunter2"), descriptor == secret)
    };
    assert_eq!(inherited(up.pid()), (true, true));
    assert_eq!(inherited(up.child("bulkhead").unwrap()), (false, false));
    assert_eq!(inherited(up.child("bulkhead-execd").unwrap()), (false, false));
}

#[tokio::test]
async fn a_second_start_on_the_same_folder_names_the_first() {
    let mut instance = Instance::start().await;
    let message = refusal(&mut up(&binary("bulkhead"), instance.data_dir())).await;
    let first = format!("(process {})", instance.supervisor().pid());
    assert!(message.contains("already running") && message.contains(&first), "{message}");
    assert_eq!(message.lines().count(), 1);
    assert_eq!(run_in_sandbox(instance.data_dir(), "echo unharmed"), "unharmed\n");
}

#[tokio::test]
async fn an_unusable_address_gets_one_message_with_the_fix() {
    let (taken, data) = (TcpListener::bind("127.0.0.1:0").unwrap(), open_folder());
    let busy = taken.local_addr().unwrap().to_string();
    for (address, fix) in [(busy.as_str(), "choose another port"), ("3000", "127.0.0.1:3000")] {
        let mut command = Command::new(binary("bulkhead"));
        command.args(["up", "--listen", address, "--data-dir"]).arg(data.path());
        let message = refusal(&mut command).await;
        assert!(message.contains(address) && message.contains(fix), "{message}");
        assert_eq!(message.lines().count(), 1);
    }
}

#[tokio::test]
async fn a_mistake_in_either_configuration_stops_the_start() {
    for file in ["panel.toml", "execd.toml"] {
        let data = open_folder();
        fs::write(data.path().join(file), "colour = 'red'").unwrap();
        let message = refusal(&mut up(&binary("bulkhead"), data.path())).await;
        assert!(message.contains(file) && message.contains("colour"), "{message}");
        assert!(!message.contains(READY));
    }
}

#[tokio::test]
async fn the_data_of_another_account_is_left_alone() {
    let data = open_folder();
    let state = data.path().join("panel");
    fs::create_dir_all(state.join("precious")).unwrap();
    chown(&state, Some(ORDINARY_USER), None).unwrap();

    let message = refusal(&mut up(&binary("bulkhead"), data.path())).await;
    assert!(message.contains("chown -RH bulkhead:"), "{message}");
    assert_eq!(fs::metadata(state).unwrap().uid(), ORDINARY_USER);
}

#[tokio::test]
async fn without_bubblewrap_it_says_how_to_get_it_and_serves_on() {
    let execd_toml = Some("sandbox.bubblewrap = '/nonexistent/bwrap'".to_owned());
    let mut instance = Instance::start_with(Options { execd_toml, ..Options::default() }).await;
    instance.supervisor().rest_of_line("install bubblewrap").await;
    instance.visitor().get("/health").await.ok();
    assert_eq!(instance.log().matches("install bubblewrap").count(), 1);
}

#[tokio::test]
async fn with_user_namespaces_blocked_it_says_how_to_allow_them_and_serves_on() {
    let (programs, home) = (installed(), home_of_ordinary_user());
    let blocking = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--die-with-parent",
        "--unshare-user",
        "--disable-userns",
    ];
    let mut command = through(&blocking, &up(&programs.path().join("bulkhead"), home.path()));
    let (up, _) = healthy(command.uid(ORDINARY_USER).gid(ORDINARY_USER)).await;

    let log = up.log();
    let complaints: Vec<_> = log.lines().filter(|line| line.starts_with("bulkhead:")).collect();
    assert!(matches!(complaints[..], [only] if only.contains("user.max_user_namespaces")), "{log}");
}
