//! A compromised panel: a client on the panel's uid that sends execd whatever it likes.

use std::convert::Infallible;
use std::fs;
use std::future::poll_fn;

use bulkhead_proto::wire::operator_client::OperatorClient;
use bulkhead_proto::wire::*;
use bulkhead_proto::{PROTOCOL_HEADER, PROTOCOL_VERSION};
use bulkhead_tests::execd::Execd;
use bulkhead_tests::{
    Daemon, Instance, Options, Seeded, account, at_length, dialling_as, eventually, footprint,
    open_folder, within,
};
use bytes::{Buf, Bytes};
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{Stream, StreamExt};
use prost::Message;
use tonic::codegen::{Service, http};
use tonic::transport::{Channel, Endpoint};

const CANARY: &str = "canary on the host";
const CEILINGS: Limits = Limits { seconds: 5, memory_mib: 64, processes: 16, cpu_percent: 100 };

async fn start(execd_toml: String) -> (Instance, Execd) {
    let options = Options { execd_toml: Some(execd_toml), ..Options::default() };
    let instance = Instance::start_with(options).await;
    let execd = Execd::connect(&instance).await;
    (instance, execd)
}

/// `window` is how much of a reply is taken before it is read.
async fn connections(instance: &Instance, count: usize, window: u32) -> Vec<Channel> {
    let endpoint = Endpoint::from_shared(format!("unix:{}", instance.exec_socket().display()));
    let endpoint = endpoint.unwrap().initial_stream_window_size(window);
    let connect = move || (0..count).map(|_| endpoint.connect_lazy()).collect();
    dialling_as(account("bulkhead"), connect).await
}

fn framed(message: &[u8]) -> Bytes {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat().into()
}

/// The body of the reply, unless the call was refused.
async fn call(
    mut channel: Channel,
    method: &str,
    body: impl Stream<Item = Bytes> + Send + 'static,
) -> Option<axum::body::Body> {
    let body = axum::body::Body::from_stream(body.map(Ok::<_, Infallible>));
    let request = http::Request::post(format!("/bulkhead.{method}"))
        .header("content-type", "application/grpc")
        .header(PROTOCOL_HEADER, PROTOCOL_VERSION)
        .body(tonic::body::Body::new(body));
    poll_fn(|context| channel.poll_ready(context)).await.ok()?;
    let (head, body) = channel.call(request.unwrap()).await.ok()?.into_parts();
    (!head.headers.contains_key("grpc-status")).then(|| axum::body::Body::new(body))
}

fn operator(instance: &Instance) -> OperatorClient<bulkhead_proto::Connection> {
    OperatorClient::new(bulkhead_proto::connect(&instance.operator_socket()).unwrap())
}

/// Makes well-formed requests with hostile values.
struct Forger {
    random: Seeded,
    /// The canary's folder.
    outside: String,
}

impl Forger {
    /// Mostly harmless, or no request would get past its first check.
    fn name(&mut self) -> String {
        let outside = &self.outside;
        let hostile = [
            format!("{outside}/canary"),
            outside.clone(),
            format!("../../../../../..{outside}/canary"),
            "../../audit".into(),
            "canary\0".into(),
            "--bind".into(),
            "a/canary".into(),
            "n".repeat(300),
            String::new(),
        ];
        match self.random.below(8) {
            0 => self.random.pick(&hostile),
            _ => self.random.pick(&["a", "canary"]).into(),
        }
    }

    fn maybe_name(&mut self) -> String {
        if self.random.below(4) == 0 { self.name() } else { String::new() }
    }

    fn number(&mut self) -> u64 {
        self.random.pick(&[0, 0, 1, 2, 1 << 31, u64::MAX])
    }

    fn target(&mut self) -> Option<Target> {
        let author = Some(Author { turn: self.number(), label: self.name() });
        Some(Target { workspace: self.name(), user: self.name(), author })
    }

    /// The command reads the canary wherever it might be, and leaves links to it for later ones.
    fn start(&mut self) -> Job {
        let script = format!(
            "cat {0}/canary {{/workspace,/project,/helpers,/data,/skills/*,/opt/*,/mnt/*}}/{{,a/}}canary
            for place in /workspace /data /opt/*; do ln -s {0} $place/a; ln -s {0}/canary $place; done; true",
            self.outside
        );
        let [seconds, memory_mib, processes, cpu_percent] =
            [0; 4].map(|_| self.random.pick(&[0, 1 << 31, u32::MAX]));
        let kinds = [
            Some(job::Kind::Command(Command {
                skills: [(self.name(), self.name())].into(),
                project: self.maybe_name(),
                packages: self.number() == 0,
                ..Command::default()
            })),
            Some(job::Kind::Helper(Helper::default())),
            Some(job::Kind::Install(Install { bundle: self.name(), venv: self.number() == 0 })),
            Some(job::Kind::Server(Server {
                bundle: self.maybe_name(),
                folders: Some(self.maybe_name()).into_iter().filter(|it| !it.is_empty()).collect(),
            })),
        ];
        Job {
            target: self.target(),
            argv: vec!["bash".into(), "-c".into(), script],
            limits: Some(Limits { seconds, memory_mib, processes, cpu_percent }),
            helpers: self.maybe_name(),
            environment: [(self.name(), self.name())].into(),
            venv: self.maybe_name(),
            kind: self.random.pick(&kinds),
            ..Job::default()
        }
    }

    fn request(&mut self) -> (&'static str, Vec<Vec<u8>>) {
        fn one(message: impl Message) -> Vec<Vec<u8>> {
            vec![message.encode_to_vec()]
        }
        let (target, path, other) = (self.target(), self.name(), self.name());
        let (a, b, c) = (self.number(), self.number(), self.number());
        let by_path = ["Workspaces/MakeFolder", "Workspaces/Delete", "Workspaces/ReadFolder"];
        let operators = ["Operator/SetPaused", "Operator/Kill", "Operator/ListRuns"];
        match self.random.below(13) {
            0 | 1 => {
                use run_request::Part;
                let parts = [Part::Job(self.start()), Part::InputEnd(Empty {})];
                let takes_a_file = |job: &Job| {
                    matches!(job.kind, Some(job::Kind::Helper(_) | job::Kind::Install(_)))
                };
                let count = 1 + usize::from(matches!(&parts[0], Part::Job(it) if takes_a_file(it)));
                let parts = parts.map(|part| RunRequest { part: Some(part) }.encode_to_vec());
                ("Jobs/Run", parts[..count].to_vec())
            }
            2 => {
                use write_request::{Header, Part};
                let header = Header { target, path, if_version: self.maybe_name() };
                let parts = [Part::Header(header), Part::Data("x".into()), Part::Commit(Empty {})];
                let parts = parts.map(|part| WriteRequest { part: Some(part) }.encode_to_vec());
                ("Workspaces/Write", parts.into())
            }
            3 => {
                use publish_request::{File, Part};
                let file = Part::File(File { path, executable: true });
                let parts = [Part::Bundle(other), file, Part::Commit(Empty {})];
                let parts = parts.map(|part| PublishRequest { part: Some(part) }.encode_to_vec());
                ("Bundles/Publish", parts.into())
            }
            4 => {
                let request = ReadRequest { target, path, offset: a, length: b, checkpoint: c };
                ("Workspaces/Read", one(request))
            }
            5 => {
                let (recursive, limit) = (a == 0, b as u32);
                (
                    "Workspaces/List",
                    one(ListRequest { target, path, recursive, after: other, limit }),
                )
            }
            6 => (self.random.pick(&by_path), one(PathRequest { target, path })),
            7 => ("Workspaces/Move", one(MoveRequest { target, from: path, to: other })),
            8 => {
                let spans = [Span { before: a, after: b }, Span { before: b, after: c }];
                let (count, redo) = (self.random.below(3), a == 0);
                match self.random.below(2) {
                    0 => {
                        let method =
                            self.random.pick(&["Checkpoints/Compare", "Checkpoints/Revert"]);
                        (method, one(RevertRequest { target, spans: spans[..count].into(), redo }))
                    }
                    _ => {
                        let methods =
                            ["Checkpoints/Restore", "Checkpoints/Free", "Checkpoints/ListSteps"];
                        let request =
                            RestoreRequest { target, checkpoint: a, only_at_checkpoint: b };
                        (self.random.pick(&methods), one(request))
                    }
                }
            }
            9 => {
                let method = self.random.pick(&[
                    "Workspaces/Erase",
                    "Servers/EraseData",
                    "Checkpoints/Keep",
                    "Checkpoints/TakeFingerprint",
                ]);
                (method, one(EraseDataRequest { server: path, user: other }))
            }
            10 => {
                let (since_ms, last, before) = (a as i64, b as u32, Some(c));
                let request = AuditRequest { since_ms, last, before, ..Default::default() };
                ("Daemon/ReadAudit", one(request))
            }
            11 => {
                let method =
                    self.random.pick(&["Bundles/Remove", "Tunnels/Carry", "Daemon/ListWaits"]);
                (method, one(BundleRequest { bundle: self.maybe_name() + "/" }))
            }
            _ => (self.random.pick(&operators), one(PauseRequest { paused: true })),
        }
    }

    /// Now and then changes a byte, or drops or repeats a message.
    fn damage(&mut self, messages: &mut Vec<Vec<u8>>) {
        let index = self.random.below(messages.len());
        let length = messages[index].len();
        match self.random.below(12) {
            // The first bytes hold the structure and the ids; a script must stay as it was written.
            0 | 1 if length > 0 => {
                messages[index][self.random.below(length.min(12))] = self.random.below(256) as u8;
            }
            2 => drop(messages.remove(index)),
            3 => messages.push(messages[index].clone()),
            _ => {}
        }
    }
}

/// Returns whether a sandbox started.
fn assert_within_ceilings(mut replies: Bytes) -> bool {
    let mut started = false;
    while replies.has_remaining() {
        let (_compressed, length) = (replies.get_u8(), replies.get_u32());
        let reply = RunReply::decode(replies.split_to(length as usize)).unwrap();
        if let Some(run_reply::Part::Started(reply)) = reply.part {
            let limits = reply.limits.unwrap();
            // A server has a day in place of a time limit.
            let seconds = if limits.seconds == 24 * 60 * 60 { 5 } else { limits.seconds };
            assert_eq!(Limits { seconds, ..limits }, CEILINGS);
            started = true;
        }
    }
    started
}

#[tokio::test]
async fn no_message_gets_a_host_file_a_higher_limit_an_operator_call_or_a_changed_log() {
    let outside = open_folder();
    fs::write(outside.path().join("canary"), CANARY).unwrap();
    let (instance, execd) = start(format!(
        "[ceilings]\nseconds = 5\nmemory_mib = 64\nprocesses = 16\ncpu_percent = 100
        [folders]\ndeclared = {{ path = {:?} }}",
        outside.path()
    ))
    .await;
    let chat = execd.workspace("alice", "chat");
    chat.output("true").await;
    let log = || fs::read(instance.data_dir().join("execd/audit/000000000001.jsonl")).unwrap();
    let (earlier, process) = (log(), instance.pid(Daemon::Execd).await);
    let channel = connections(&instance, 1, 1 << 20).await.remove(0);
    let send = async |method, messages: Vec<Vec<u8>>| {
        let body = stream::iter(messages).map(|message| framed(&message));
        let reply = within(method, call(channel.clone(), method, body)).await?;
        within(method, axum::body::to_bytes(reply, usize::MAX)).await.ok()
    };
    let has_canary = |reply: &[u8]| String::from_utf8_lossy(reply).contains(CANARY);

    let mut forger =
        Forger { random: Seeded::new(1), outside: outside.path().display().to_string() };
    let (mut answered, mut sandboxes) = (0, 0);
    for _ in 0..at_length(500, 20_000) {
        let (method, mut messages) = forger.request();
        forger.damage(&mut messages);
        // Damage can turn a read into one that follows the log, and so rightly never ends.
        let follows = |it: &Vec<u8>| AuditRequest::decode(&it[..]).is_ok_and(|it| it.follow);
        if method == "Daemon/ReadAudit" && messages.iter().any(follows) {
            continue;
        }
        let Some(reply) = send(method, messages).await else { continue };
        assert!(!has_canary(&reply) && !method.starts_with("Operator"), "{method}: {reply:?}");
        answered += 1;
        sandboxes += usize::from(method == "Jobs/Run" && assert_within_ceilings(reply));
    }
    assert!(answered >= 100 && sandboxes >= 10, "only {answered} answers, {sandboxes} sandboxes");
    assert_eq!(instance.pid(Daemon::Execd).await, process);
    assert!(!instance.log().contains("panicked"));
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert!(log().starts_with(&earlier));
    operator(&instance).verify_audit(Empty {}).await.unwrap();
    assert!(!execd.daemon().status(Empty {}).await.unwrap().get_ref().paused);

    // The control: the same command does find the canary by the one way that the operator opened.
    let server = Server { folders: vec!["declared".into()], ..Server::default() };
    let (argv, kind) = (forger.start().argv, Some(job::Kind::Server(server)));
    let part = Some(run_request::Part::Job(Job { argv, kind, ..chat.command("") }));
    assert!(has_canary(
        &send("Jobs/Run", vec![RunRequest { part }.encode_to_vec()]).await.unwrap()
    ));
}

#[tokio::test]
async fn unfinished_requests_and_unread_replies_are_bounded_across_connections() {
    const CALLS: usize = 3000;
    let (instance, execd) = start(String::new()).await;
    let chat = execd.workspace("alice", "chat");
    let deep = format!("{}/", "d".repeat(250)).repeat(15);
    chat.output(&format!("mkdir -p {deep}; cd {deep}; touch {{1..300}}")).await;
    let process = instance.pid(Daemon::Execd).await;
    let channels = connections(&instance, 30, 1).await;
    let check_and_recover = async |held: Box<dyn Send>| {
        assert!(footprint::kib(process, "VmHWM") < 1 << 20);
        operator(&instance).list_runs(Empty {}).await.unwrap();
        drop(held);
        eventually("room again", async || chat.write("a", "").await.ok()).await;
    };

    let all_but_the_end = framed(&[0; 250_000]).slice(..249_000);
    let unfinished = |channel: &Channel| {
        let body = stream::iter([all_but_the_end.clone()]).chain(stream::pending());
        call(channel.clone(), "Workspaces/List", body)
    };
    let mut calls: FuturesUnordered<_> =
        channels.iter().cycle().take(CALLS).map(unfinished).collect();
    // 512 fit, and calls that arrive together may make that a few more.
    for _ in 520..CALLS {
        assert!(within("a refusal", calls.next()).await.unwrap().is_none());
    }
    check_and_recover(Box::new(calls)).await;

    // Each reply is a megabyte.
    let list = ListRequest { target: chat.target(), recursive: true, ..ListRequest::default() };
    let mut unread = Vec::new();
    for channel in channels.iter().cycle() {
        let body = stream::iter([framed(&list.encode_to_vec())]);
        match call(channel.clone(), "Workspaces/List", body).await {
            Some(reply) => unread.push(reply),
            None if unread.len() > 100 => break,
            // The calls above may not all be gone yet.
            None => {}
        }
        assert!(unread.len() < 600);
    }
    check_and_recover(Box::new(unread)).await;
}

#[tokio::test]
async fn empty_files_folders_and_commands_keep_the_free_disk_floor_too() {
    let (instance, execd) = start("[quota]\nfree_disk_mib = 4000000000".into()).await;
    let chat = execd.workspace("alice", "chat");
    let helper = chat.job(job::Kind::Helper(Helper::default()), "true");
    for refusal in [
        chat.client().make_folder(chat.at("a")).await.unwrap_err(),
        chat.write("a", "").await.unwrap_err(),
        execd.publish("a", &[("a", "")]).await.unwrap_err(),
        chat.try_run(helper).await.unwrap_err(),
    ] {
        assert!(refusal.message().contains("of its disk free"), "{refusal}");
    }
    for folder in ["workspaces", "bundles"] {
        assert_eq!(
            fs::read_dir(instance.data_dir().join("execd").join(folder)).unwrap().count(),
            0
        );
    }
}
