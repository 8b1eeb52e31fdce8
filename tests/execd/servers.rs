//! Sandboxes for stdio MCP servers, and the tunnel, as a panel that cannot be trusted meets them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use bulkhead_proto::wire::job::Kind;
use bulkhead_proto::wire::knock::Door;
use bulkhead_proto::wire::open_request::Host;
use bulkhead_proto::wire::servers_client::ServersClient;
use bulkhead_proto::wire::tunnels_client::TunnelsClient;
use bulkhead_proto::wire::{Command, Ending, EraseDataRequest, Job, OpenRequest, Server};
use bulkhead_tests::execd::{Ran, Running};
use bulkhead_tests::{open_folder, within};
use tonic::{Code, Status};

use super::{Site, assert_says};

impl Site {
    /// The request that runs `script` as the server "notes".
    fn server(&self, user: &str, folders: &[&str], script: &str) -> Job {
        let folders = folders.iter().map(|name| (*name).into()).collect();
        let kind = Some(Kind::Server(Server { folders, ..Server::default() }));
        Job { kind, ..self.execd.workspace(user, "notes").command(script) }
    }

    async fn run_server(&self, user: &str, folders: &[&str], script: &str) -> Result<Ran, Status> {
        self.chat().try_run(self.server(user, folders, script)).await
    }

    async fn hold(&self, start: Job) -> Running {
        let mut running = self.chat().send(start).await.unwrap();
        running.until_printed("holding").await;
        running
    }
}

const HOLD: &str = "echo holding; cat";

#[tokio::test]
async fn data_is_kept_for_one_server_and_user_until_it_is_erased() {
    let site = Site::start().await;
    site.chat().write("private.txt", "private").await.unwrap();
    let printed = async |user, script| site.run_server(user, &[], script).await.unwrap().stdout;
    assert_eq!(printed("alice", "echo a > a; ln -s /etc b; pwd; ls /workspace").await, "/data\n");
    assert_eq!(printed("bob", "ls; touch mine").await, "");
    assert_eq!(printed("alice", "cat ~/a; chmod 0 /data").await, "a\n");

    let running = site.hold(site.server("alice", &[], HOLD)).await;
    let erase = async |user: &str| {
        let request = EraseDataRequest { server: "notes".into(), user: user.into() };
        ServersClient::new(site.execd.0.clone()).erase_data(request).await
    };
    erase("alice").await.unwrap();
    assert_eq!(running.finish().await.unwrap().ending(), Ending::Cancelled);
    assert_eq!([printed("alice", "ls").await, printed("bob", "ls").await], ["", "mine\n"]);
    assert_eq!(erase("..").await.unwrap_err().code(), Code::InvalidArgument);
    erase("").await.unwrap();
    assert!(!site.state("servers/notes").exists());
}

#[tokio::test]
async fn a_server_that_outgrows_its_data_is_ended() {
    let site = Site::with("[servers]\ndata_mib = 1").await;
    let fill = "for name in 1 2; do head -c 900000 /dev/zero > $name; done; cat";
    let ran = site.run_server("alice", &[], fill).await.unwrap();
    assert_eq!(ran.ending(), Ending::Quota);
    assert_says(&ran.notes(), "can keep 1 MiB");
    assert_says(
        site.run_server("alice", &[], "true").await.unwrap_err().message(),
        "erase its data",
    );
}

#[tokio::test]
async fn a_server_that_makes_too_many_files_is_ended() {
    let site = Site::with("[servers]\ndata_entries = 5").await;
    let ran = site.run_server("alice", &[], "touch {1..6}; cat").await.unwrap();
    assert_eq!(ran.ending(), Ending::Quota);
}

#[tokio::test]
async fn a_host_folder_is_shown_only_by_a_declared_name() {
    let folder = open_folder();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    fs::write(folder.path().join("page"), "text\n").unwrap();
    let path = folder.path();
    let site = Site::with(&format!(
        "[folders]\nbook = {{ path = {path:?} }}\npad = {{ path = {path:?}, writable = true }}"
    ))
    .await;
    let script = "cd /mnt; ls; cat book/page; touch book/a pad/b; ln -s / pad/c";
    let ran = site.run_server("alice", &["book"], script).await.unwrap();
    assert_eq!(ran.stdout, "book\ntext\n");
    site.run_server("alice", &["book", "pad"], script).await.unwrap();
    assert_eq!(["a", "b", "c"].map(|name| path.join(name).exists()), [false, true, false]);
    for name in ["other", "..", path.to_str().unwrap()] {
        let refusal = site.run_server("alice", &[name], "true").await.unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
    }
}

#[tokio::test]
async fn a_server_leaves_no_set_id_program_in_a_host_folder() {
    let folder = open_folder();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o2777)).unwrap();
    let path = folder.path();
    let site = Site::with(&format!("folders.pad = {{ path = {path:?}, writable = true }}")).await;
    let script = r#"set -e; cd /mnt/pad; mkdir -p a/b; cp -p /bin/true a/b/program
        tar cf /tmp/a.tar a; rm -r a; tar xf /tmp/a.tar; chmod 750 a/b/program
        git init -q repo; git -C repo commit -qm First --allow-empty; python3 - <<'END'
import errno, os
file = os.open("a/b/program", os.O_RDONLY)
for mode in 0o4755, 0o2755:
    for attempt in [
        lambda: os.chmod("a/b/program", mode),
        lambda: os.chmod("a/b/program", mode, dir_fd=os.open(".", os.O_RDONLY)),
        lambda: os.chmod(file, mode),
        lambda: os.open("new", os.O_CREAT, mode),
        lambda: os.open(".", os.O_TMPFILE | os.O_WRONLY, mode),
        lambda: os.mknod("node", mode),
    ]:
        try: attempt()
        except OSError as error: print(errno.errorcode[error.errno])
END
        find . -type f -perm /6000"#;
    let ran = site.run_server("alice", &["pad"], script).await.unwrap();
    assert_eq!((ran.stdout, ran.stderr), ("EPERM\n".repeat(12), String::new()));
    site.chat().output("git init -q --shared repo; chmod g+s repo").await;
}

#[tokio::test]
async fn the_environment_reaches_the_server_and_nothing_else() {
    let site = Site::start().await;
    let secret = format!("secret-of-{}", site.instance.url());
    let with = |name: &str, value: &str| Job {
        environment: [(name.into(), value.into())].into(),
        ..site.server("alice", &[], &format!("echo $TOKEN; {HOLD}"))
    };
    let running = site.hold(with("TOKEN", &secret)).await;
    let holds = |path: std::path::PathBuf| {
        fs::read(path).is_ok_and(|it| String::from_utf8_lossy(&it).contains(&secret))
    };
    for process in fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path()) {
        let name = fs::read_to_string(process.join("comm")).unwrap_or_default();
        let is_the_server = ["bash\n", "cat\n"].contains(&name.as_str());
        assert!(is_the_server || !holds(process.join("environ")), "{name}");
        assert!(!holds(process.join("cmdline")), "{name}");
    }
    let mut search = std::process::Command::new("grep");
    let on_disk = search.args(["-rlF", &secret]).arg(site.state("")).output().unwrap().stdout;
    assert!(on_disk.is_empty() && !site.instance.log().contains(&secret));
    assert_says(&running.cancel().await.stdout, &secret);

    for start in [with("A=B", ""), with("A", "\0"), with("A", &"x".repeat(200_000))] {
        assert_eq!(site.chat().try_run(start).await.unwrap_err().code(), Code::InvalidArgument);
    }
}

#[tokio::test]
async fn servers_have_their_own_pool_and_the_operator_reaches_them() {
    let site = Site::with("[queue]\nslots = 1\n[servers]\nrunning = 2\nrunning_per_user = 1").await;
    let alice = site.hold(site.server("alice", &[], HOLD)).await;
    let refusal = async |user| site.run_server(user, &[], "true").await.unwrap_err();
    assert_says(refusal("alice").await.message(), "You already have 1 MCP servers");
    let bob = site.hold(site.server("bob", &[], HOLD)).await;
    assert_says(refusal("carol").await.message(), "2 MCP servers are already running");
    assert_eq!(site.chat().output("echo unhindered").await, "unhindered\n");

    assert_says(&site.ctl(&["ps"]).await.stdout, "serving");
    let first = site.ctl(&["--json", "ps"]).await.json()[0]["run"].to_string();
    site.ctl(&["kill", &first]).await;
    assert_eq!(alice.finish().await.unwrap().ending(), Ending::KilledByOperator);
    site.ctl(&["pause"]).await;
    assert_eq!(bob.finish().await.unwrap().ending(), Ending::KilledByOperator);
    assert_says(refusal("bob").await.message(), "paused");
    assert_says(&site.ctl(&["audit"]).await.stdout, "[server] bash");
}

/// Nothing dials here: each connection ends at execd, inside the sandbox's own namespace.
#[tokio::test]
async fn a_granted_host_answers_inside_under_its_own_name_and_port() {
    let site = Site::start().await;
    let hosts = [("db.test", 443), ("192.0.2.7", 5432), ("2001:db8::7", 80)];
    let request = OpenRequest {
        tunnel: "t".into(),
        hosts: hosts.map(|(name, port)| Host { name: name.into(), port, gateway: false }).into(),
        ..OpenRequest::default()
    };
    let mut knocks =
        TunnelsClient::new(site.execd.0.clone()).open(request).await.unwrap().into_inner();
    let connect: String = hosts.map(|(name, port)| format!(": >/dev/tcp/{name}/{port}; ")).concat();
    let start = site.server("alice", &[], &format!("set -e; {connect} {HOLD}"));
    let start = Job { tunnel: "t".into(), ..start };
    let running = site.hold(start.clone()).await;
    let mut doors = Vec::new();
    for _ in hosts {
        doors.extend(within("a knock", knocks.message()).await.unwrap().unwrap().door);
    }
    assert!((0..3).all(|index| doors.contains(&Door::Host(index))), "{doors:?}");
    let audit = site.ctl(&["audit"]).await.stdout;
    assert_says(&audit, "[db.test:443] [192.0.2.7:5432] [[2001:db8::7]:80]");

    drop(knocks);
    assert_eq!(running.finish().await.unwrap().ending(), Ending::Cancelled);
    let unknown = Job { tunnel: "other".into(), ..start };
    assert_says(site.chat().try_run(unknown).await.unwrap_err().message(), "not open");
}

#[tokio::test]
async fn a_command_approved_for_an_older_workspace_does_not_run() {
    let site = Site::start().await;
    let chat = site.chat();
    let at = |only_at_checkpoint| {
        chat.command_with(Command { only_at_checkpoint, ..Command::default() }, "true")
    };
    chat.try_run(at(1)).await.unwrap();
    chat.write("new.txt", "private").await.unwrap();
    assert_eq!(chat.try_run(at(1)).await.unwrap_err().code(), Code::Aborted);
}

#[tokio::test]
async fn node_can_be_named_outside_usr() {
    let folder = open_folder();
    let node = folder.path().join("bin/node");
    fs::create_dir(folder.path().join("bin")).unwrap();
    fs::write(&node, "#!/bin/sh\necho other node").unwrap();
    fs::set_permissions(&node, fs::Permissions::from_mode(0o755)).unwrap();
    let site = Site::with(&format!("[sandbox]\nnode = {:?}", folder.path())).await;
    assert_eq!(site.chat().output("node").await, "other node\n");
}
