//! Talks to execd as the panel does: over exec.sock, under the panel's uid.

use bulkhead_advice::Adviser;
use bulkhead_proto::wire::bundles_client::BundlesClient;
use bulkhead_proto::wire::checkpoints_client::CheckpointsClient;
use bulkhead_proto::wire::daemon_client::DaemonClient;
use bulkhead_proto::wire::job::Kind;
use bulkhead_proto::wire::jobs_client::JobsClient;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::workspaces_client::WorkspacesClient;
use bulkhead_proto::wire::{
    Author, Command, Computer, Empty, Ending, FileInfo, Finished, Job, Limits, ListRequest,
    Listing, MoveRequest, PathRequest, Process, PublishRequest, ReadRequest, RestoreRequest,
    RunReply, RunRequest, Step, Target, WriteRequest, publish_request, read_reply, run_request,
    write_request,
};
use bulkhead_proto::{Connection, MAX_CHUNK_BYTES};
use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::{Instance, account, connect_as, within};

#[derive(Clone)]
pub struct Execd(pub Connection);

/// One user's view of one workspace.
#[derive(Clone)]
pub struct Workspace {
    connection: Connection,
    pub target: Target,
    /// For the commands that follow.
    pub limits: Limits,
}

/// A command under way. Dropping it drops the call.
pub struct Running {
    requests: mpsc::Sender<RunRequest>,
    replies: Streaming<RunReply>,
    so_far: Ran,
    adviser: Adviser,
    /// A chunk may end within a character.
    output: [Vec<u8>; 2],
}

#[derive(Clone, Debug, Default)]
pub struct Ran {
    pub stdout: String,
    pub stderr: String,
    pub run: u64,
    pub limits: Limits,
    pub finished: Finished,
}

impl Execd {
    pub async fn connect(instance: &Instance) -> Self {
        let execd = Self(connect_as(account("bulkhead"), &instance.exec_socket()).await);
        execd.answering().await;
        execd
    }

    /// Waits until a call gets through, as after a restart.
    pub async fn answering(&self) {
        crate::eventually("execd to answer", async || self.daemon().status(Empty {}).await.ok())
            .await;
    }

    pub fn daemon(&self) -> DaemonClient<Connection> {
        DaemonClient::new(self.0.clone())
    }

    pub fn bundles(&self) -> BundlesClient<Connection> {
        BundlesClient::new(self.0.clone())
    }

    pub fn workspace(&self, user: &str, workspace: &str) -> Workspace {
        let target = Target { workspace: workspace.into(), user: user.into(), author: None };
        Workspace { connection: self.0.clone(), target, limits: Limits::default() }
    }

    /// Files whose names end in `.sh` are executable.
    pub async fn publish(&self, bundle: &str, files: &[(&str, &str)]) -> Result<(), Status> {
        use publish_request::{File, Part};
        let mut parts = vec![Part::Bundle(bundle.into())];
        for (path, text) in files {
            parts.push(Part::File(File {
                path: path.to_string(),
                executable: path.ends_with(".sh"),
            }));
            parts.push(Part::Data(text.to_string().into()));
        }
        parts.push(Part::Commit(Empty {}));
        let requests = parts.into_iter().map(|part| PublishRequest { part: Some(part) });
        self.bundles().publish(tokio_stream::iter(requests)).await.map(drop)
    }
}

impl Workspace {
    pub fn client(&self) -> WorkspacesClient<Connection> {
        WorkspacesClient::new(self.connection.clone())
    }

    pub fn checkpoints(&self) -> CheckpointsClient<Connection> {
        CheckpointsClient::new(self.connection.clone())
    }

    /// From now on its changes are a model's, in this turn. Turn 0 is a person.
    pub fn in_turn(&mut self, turn: u64) -> &Self {
        self.target.author = Some(Author { turn, label: String::new() });
        self
    }

    pub fn target(&self) -> Option<Target> {
        Some(self.target.clone())
    }

    pub fn at(&self, path: &str) -> PathRequest {
        PathRequest { target: self.target(), path: path.into() }
    }

    pub fn from_to(&self, from: &str, to: &str) -> MoveRequest {
        MoveRequest { target: self.target(), from: from.into(), to: to.into() }
    }

    /// The request that runs `script` in bash.
    pub fn command(&self, script: &str) -> Job {
        let argv = ["bash", "-c", script].map(String::from).into();
        Job {
            target: self.target(),
            argv,
            limits: Some(self.limits),
            kind: Some(Kind::Command(Command::default())),
            ..Job::default()
        }
    }

    /// The same, with more than a workspace.
    pub fn command_with(&self, command: Command, script: &str) -> Job {
        self.job(Kind::Command(command), script)
    }

    pub fn job(&self, kind: Kind, script: &str) -> Job {
        Job { kind: Some(kind), ..self.command(script) }
    }

    /// A helper or an install gets an empty input.
    pub async fn send(&self, job: Job) -> Result<Running, Status> {
        let takes_a_file = matches!(job.kind, Some(Kind::Helper(_) | Kind::Install(_)));
        let (requests, receiver) = mpsc::channel(2);
        requests.send(RunRequest { part: Some(run_request::Part::Job(job)) }).await.unwrap();
        if takes_a_file {
            let end = run_request::Part::InputEnd(Empty {});
            requests.send(RunRequest { part: Some(end) }).await.unwrap();
        }
        let replies =
            JobsClient::new(self.connection.clone()).run(ReceiverStream::new(receiver)).await?;
        Ok(Running {
            requests,
            replies: replies.into_inner(),
            so_far: Ran::default(),
            adviser: Adviser::default(),
            output: Default::default(),
        })
    }

    /// Returns once the workspace has a computer, which lasts as long as the result.
    pub async fn computer(&self) -> Running {
        self.try_computer().await.unwrap()
    }

    pub async fn try_computer(&self) -> Result<Running, Status> {
        let mut running = self.send(self.job(Kind::Computer(Computer::default()), "")).await?;
        while !matches!(running.next().await?, Part::Started(_)) {}
        Ok(running)
    }

    /// In the computer's foreground. The call goes on if it leaves something running.
    pub async fn process(&self, script: &str) -> (Ran, Running) {
        let mut running =
            self.send(self.job(Kind::Process(Process::default()), script)).await.unwrap();
        while !matches!(running.next().await.unwrap(), Part::Finished(_) | Part::Detached(_)) {}
        (running.so_far.clone(), running)
    }

    /// The output of a script in the computer, in which every command must succeed.
    pub async fn process_output(&self, script: &str) -> String {
        let (ran, _) = self.process(&format!("set -e\n{script}")).await;
        assert_eq!((ran.ending(), ran.finished.status), (Ending::Exited, 0), "{ran:#?}");
        ran.stdout
    }

    /// In the computer's background. Returns once it has printed "up".
    pub async fn background(&self, script: &str) -> Running {
        let kind = Process { background: true, ..Process::default() };
        let mut running = self.send(self.job(Kind::Process(kind), script)).await.unwrap();
        running.until_printed("up").await;
        running
    }

    pub async fn start(&self, script: &str) -> Running {
        self.send(self.command(script)).await.unwrap()
    }

    /// Returns once `script` has run, with the command still going.
    pub async fn hold(&self, script: &str) -> Running {
        let mut job = self.command(&format!("{script}\necho holding; sleep 999"));
        job.limits = Some(Limits { seconds: 999, ..self.limits });
        let mut running = self.send(job).await.unwrap();
        running.until_printed("holding").await;
        running
    }

    pub async fn try_run(&self, job: Job) -> Result<Ran, Status> {
        self.send(job).await?.finish().await
    }

    pub async fn run(&self, script: &str) -> Ran {
        self.try_run(self.command(script)).await.unwrap()
    }

    /// The output of a script in which every command must succeed.
    pub async fn output(&self, script: &str) -> String {
        let ran = self.run(&format!("set -e\n{script}")).await;
        assert_eq!((ran.finished.ending(), ran.finished.status), (Ending::Exited, 0), "{ran:#?}");
        ran.stdout
    }

    pub async fn write(&self, path: &str, data: impl AsRef<[u8]>) -> Result<Step, Status> {
        self.write_if(path, data.as_ref(), "").await
    }

    pub async fn write_if(&self, path: &str, data: &[u8], version: &str) -> Result<Step, Status> {
        use write_request::{Header, Part};
        let header =
            Header { target: self.target(), path: path.into(), if_version: version.into() };
        let mut parts = vec![Part::Header(header)];
        parts.extend(
            data.chunks(MAX_CHUNK_BYTES).map(|chunk| Part::Data(Bytes::copy_from_slice(chunk))),
        );
        parts.push(Part::Commit(Empty {}));
        let requests = parts.into_iter().map(|part| WriteRequest { part: Some(part) });
        Ok(self.client().write(tokio_stream::iter(requests)).await?.into_inner())
    }

    /// `request` need not name the target.
    pub async fn read_with(&self, request: ReadRequest) -> Result<(FileInfo, Vec<u8>), Status> {
        let mut replies =
            self.client().read(ReadRequest { target: self.target(), ..request }).await?;
        let (mut info, mut contents) = (FileInfo::default(), Vec::new());
        while let Some(reply) = replies.get_mut().message().await? {
            match reply.part.unwrap() {
                read_reply::Part::Info(first) => info = first,
                read_reply::Part::Data(data) => contents.extend(data),
            }
        }
        Ok((info, contents))
    }

    pub async fn read(&self, path: &str) -> Result<String, Status> {
        self.read_at(path, 0).await
    }

    pub async fn read_at(&self, path: &str, checkpoint: u64) -> Result<String, Status> {
        let request = ReadRequest { path: path.into(), checkpoint, ..ReadRequest::default() };
        Ok(String::from_utf8_lossy(&self.read_with(request).await?.1).into_owned())
    }

    /// The first page of everything.
    pub async fn list(&self) -> Listing {
        let request =
            ListRequest { target: self.target(), recursive: true, ..ListRequest::default() };
        self.client().list(request).await.unwrap().into_inner()
    }

    pub async fn paths(&self) -> Vec<String> {
        self.list().await.entries.into_iter().map(|entry| entry.path).collect()
    }

    pub async fn delete(&self, path: &str) -> Result<Step, Status> {
        Ok(self.client().delete(self.at(path)).await?.into_inner())
    }

    pub async fn restore(&self, checkpoint: u64) -> Result<Step, Status> {
        let request = RestoreRequest { target: self.target(), checkpoint, only_at_checkpoint: 0 };
        Ok(self.checkpoints().restore(request).await?.into_inner())
    }
}

impl Running {
    /// The next reply, which is also added to the result.
    pub async fn next(&mut self) -> Result<Part, Status> {
        let reply = within("a reply from the command", self.replies.message()).await?;
        let mut reply = reply.expect("the replies ended without a result");
        self.adviser.follow(&mut reply);
        let part = reply.part.unwrap();
        match &part {
            Part::Queued(_) => {}
            Part::Started(started) => {
                (self.so_far.run, self.so_far.limits) = (started.run, started.limits.unwrap());
            }
            Part::Stdout(data) => self.output[0].extend(data),
            Part::Stderr(data) => self.output[1].extend(data),
            Part::Finished(finished) | Part::Detached(finished) => {
                self.so_far.finished = finished.clone();
                [self.so_far.stdout, self.so_far.stderr] =
                    self.output.each_ref().map(|it| String::from_utf8_lossy(it).into());
            }
        }
        Ok(part)
    }

    pub async fn until_printed(&mut self, text: &str) {
        while !String::from_utf8_lossy(&self.output[0]).contains(text) {
            let ended = matches!(self.next().await.unwrap(), Part::Finished(_));
            assert!(!ended, "it ended without printing {text:?}: {:#?}", self.so_far);
        }
    }

    pub fn number(&self) -> u64 {
        self.so_far.run
    }

    pub async fn send(&self, part: run_request::Part) {
        self.requests.send(RunRequest { part: Some(part) }).await.unwrap();
    }

    pub async fn type_in(&self, text: &str) {
        self.send(run_request::Part::Input(text.to_owned().into())).await;
    }

    pub async fn cancel(self) -> Ran {
        self.send(run_request::Part::Cancel(Empty {})).await;
        self.finish().await.unwrap()
    }

    pub async fn finish(mut self) -> Result<Ran, Status> {
        while !matches!(self.next().await?, Part::Finished(_)) {}
        Ok(self.so_far)
    }

    /// For output too large to keep.
    pub fn into_replies(self) -> Streaming<RunReply> {
        self.replies
    }
}

impl Ran {
    pub fn ending(&self) -> Ending {
        self.finished.ending()
    }

    pub fn notes(&self) -> String {
        self.finished.notes.join("\n")
    }

    pub fn step(&self) -> Step {
        self.finished.step.clone().unwrap()
    }
}
