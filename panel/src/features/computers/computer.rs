//! One running computer: starting processes in it, looking into it and ending it.

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bulkhead_proto::wire;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::ending::{self, Why};
use super::process::{Kind, Process, ProcessState};
use super::{Program, View};
use crate::base::error::Result;
use crate::exec::client::Execd;
use crate::exec::{Blocked, CommandOutput, Ending, Feed, Questions, Run};
use crate::features::chats::OwnedChat;
use crate::features::workspaces::history::Cause;
use crate::features::workspaces::{Finished, Workspace};
use crate::store::db::Db;
use crate::store::settings::Limits;

/// How long execd gets to confirm that something has ended.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
/// How many processes that have ended keep their output.
const MAX_ENDED: usize = 8;

#[derive(Clone)]
pub struct Computer(Arc<Shared>);

struct Shared {
    db: Db,
    /// The computer's own connection, so that a process which reads no input stalls no other chat.
    execd: Execd,
    workspace: Workspace,
    view: View,
    /// Those in force.
    limits: Limits,
    questions: Arc<Questions>,
    stop: CancellationToken,
    ended: CancellationToken,
    state: Mutex<State>,
}

struct State {
    holds: usize,
    used: Instant,
    processes: Vec<Process>,
    /// Those that had ended when that was last asked.
    seen_ended: Vec<u64>,
    untold: Vec<String>,
    blocked: mpsc::Receiver<Blocked>,
}

/// The computer neither idles nor is evicted until this is dropped.
pub struct Hold(Computer);

pub struct Ran {
    pub finished: Finished,
    /// What it left running.
    pub process: Option<Process>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct ComputerState {
    /// Whether the chat has a computer now.
    pub running: bool,
    /// With the files in `/tmp` and the home folder.
    pub memory_bytes: u64,
    pub memory_limit_bytes: u64,
    /// What runs in the background, the oldest first.
    pub processes: Vec<ProcessState>,
    /// The last few background commands that ended without being stopped.
    pub ended: Vec<ProcessState>,
    /// The TCP ports that programs listen on.
    pub ports: Vec<u16>,
}

impl Computer {
    pub(super) fn new(
        db: Db,
        execd: Execd,
        workspace: Workspace,
        (view, limits): (View, Limits),
        (questions, blocked): (Arc<Questions>, mpsc::Receiver<Blocked>),
        stop: CancellationToken,
    ) -> Self {
        let (processes, seen_ended, untold, ended) = Default::default();
        let state = Mutex::new(State {
            holds: 0,
            used: Instant::now(),
            processes,
            seen_ended,
            untold,
            blocked,
        });
        Self(Arc::new(Shared { db, execd, workspace, view, limits, questions, stop, ended, state }))
    }

    pub fn chat(&self) -> &OwnedChat {
        self.0.workspace.chat()
    }

    pub fn view(&self) -> &View {
        &self.0.view
    }

    pub fn hold(&self) -> Hold {
        self.0.state.lock().holds += 1;
        Hold(self.clone())
    }

    /// Starts its idle time anew.
    pub fn note_use(&self) {
        self.0.state.lock().used = Instant::now();
    }

    /// `None` while it is held.
    pub fn idle_for(&self) -> Option<Duration> {
        let state = self.0.state.lock();
        (state.holds == 0).then(|| state.used.elapsed())
    }

    /// Whether anything runs in the background.
    pub fn is_busy(&self) -> bool {
        self.0.state.lock().processes.iter().any(Process::is_running)
    }

    /// Runs a program in the foreground, as `Workspace::run` does in a sandbox of its own.
    pub async fn run<Heard: Future<Output = ()>>(
        &self,
        workspace: &Workspace,
        (program, seconds): (Program, u32),
        stop: &CancellationToken,
        listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<Ran> {
        let mut job = job(workspace, &program, wire::Process::default());
        job.limits = Some(wire::Limits { seconds, ..Default::default() });
        // Not a child of `stop`, since what it leaves running outlasts the turn.
        let cancel = CancellationToken::new();
        let unless_detached = cancel.clone().drop_guard();
        self.0.questions.begin_command();
        let result = async {
            let feed = Feed::waiting(self.0.questions.waiting(), cancel.clone());
            let mut run = self.0.execd.start(job, feed).await?;
            run.until_result(listen).await.map(|end| (end, run))
        };
        let pass_on_stop = async {
            stop.cancelled().await;
            self.0.questions.withdraw();
            cancel.cancel();
            std::future::pending().await
        };
        let (end, run) =
            tokio::select! { result = result => result?, never = pass_on_stop => never };
        let process = run.is_detached().then(|| {
            let process = Process::new(&run, &program, None, unless_detached.disarm());
            self.adopt(&process);
            tokio::spawn(process.clone().keep_output(run));
            process
        });
        Ok(Ran { finished: workspace.finish(end).await?, process })
    }

    /// Starts a program in the background, with an input.
    pub async fn spawn(&self, workspace: &Workspace, program: Program) -> Result<Process> {
        self.0.questions.begin_command();
        let (process, run) = self.start_with_input(workspace, program, None).await?;
        tokio::spawn(process.clone().keep_output(run));
        Ok(process)
    }

    pub(super) async fn start_with_input(
        &self,
        workspace: &Workspace,
        program: Program,
        terminal: Option<wire::TerminalSize>,
    ) -> Result<(Process, Run)> {
        let kind = wire::Process { background: true, terminal, ..Default::default() };
        let (job, cancel) = (job(workspace, &program, kind), CancellationToken::new());
        let (unless_started, (input, parts)) = (cancel.clone().drop_guard(), mpsc::channel(1));
        let mut run = self.0.execd.start(job, Feed::typed(parts, cancel)).await?;
        run.until_started().await?;
        let process = Process::new(&run, &program, Some(input), unless_started.disarm());
        self.adopt(&process);
        Ok((process, run))
    }

    fn adopt(&self, process: &Process) {
        let processes = &mut self.0.state.lock().processes;
        let ended = processes.iter().rev().filter(|it| !it.is_running());
        let forgotten: Vec<_> = ended.skip(MAX_ENDED).map(Process::id).collect();
        processes.retain(|it| !forgotten.contains(&it.id()));
        processes.push(process.clone());
    }

    /// With the last few that have ended.
    pub fn processes(&self) -> Vec<Process> {
        self.0.state.lock().processes.clone()
    }

    pub fn process(&self, id: u64) -> Option<Process> {
        self.processes().into_iter().find(|it| it.id() == id)
    }

    pub(super) fn tell_model(&self, news: Option<String>) {
        self.0.state.lock().untold.extend(news);
    }

    /// What has happened that the model has not been told: sentences, each given out once.
    pub fn take_news(&self) -> Vec<String> {
        let State { untold, processes, .. } = &mut *self.0.state.lock();
        untold.drain(..).chain(processes.iter().filter_map(Process::take_end)).collect()
    }

    /// What its programs were refused since this was last asked.
    pub fn take_blocked(&self) -> Vec<Blocked> {
        let blocked = &mut self.0.state.lock().blocked;
        std::iter::from_fn(|| blocked.try_recv().ok()).collect()
    }

    /// Whether one of its programs waits for a person's answer.
    pub fn is_asking(&self) -> bool {
        *self.0.questions.waiting().borrow()
    }

    pub async fn state(&self) -> Result<ComputerState> {
        let found = match self.0.execd.computers().inspect(self.0.workspace.target()).await {
            Err(_) if self.is_ending() => return Ok(ComputerState::default()),
            found => found?.into_inner(),
        };
        let memory = |it: &Process| found.process_memory_bytes.get(&it.id()).copied();
        let describe = |it: &Process| Some(it.state(memory(it).filter(|_| it.is_running())?));
        let describe_ended = |it: &Process| {
            let by_itself = it.end()?.0.ending != Ending::Cancelled;
            (by_itself && it.kind() == Kind::Command).then(|| it.state(0))
        };
        Ok(ComputerState {
            running: true,
            memory_bytes: found.memory_bytes,
            memory_limit_bytes: u64::from(self.0.limits.memory_mib) << 20,
            processes: self.processes().iter().filter_map(describe).collect(),
            ended: self.processes().iter().filter_map(describe_ended).collect(),
            ports: found.ports.iter().filter_map(|port| (*port).try_into().ok()).collect(),
        })
    }

    /// Those that `connect` can reach.
    pub async fn ports(&self) -> Result<Vec<u16>> {
        Ok(self.state().await?.ports)
    }

    /// To a program that listens on the computer's loopback. Every byte from it is untrusted.
    pub async fn connect(
        &self,
        port: u16,
    ) -> Result<impl AsyncRead + AsyncWrite + Unpin + Send + use<>> {
        self.0.execd.reach(self.0.workspace.target(), port).await
    }

    /// What background processes and terminals have changed becomes a step now. It waits for a
    /// command that is running.
    pub async fn settle(&self) -> Result<()> {
        self.0.workspace.reconcile_when_settled().await
    }

    /// Whether anything has run in the background.
    pub fn may_be_unsettled(&self) -> bool {
        !self.0.state.lock().processes.is_empty()
    }

    /// Whether a process has ended since this was last asked.
    pub fn take_has_ended_process(&self) -> bool {
        let mut state = self.0.state.lock();
        let ended = state.processes.iter().filter(|it| !it.is_running()).map(Process::id).collect();
        std::mem::replace(&mut state.seen_ended, ended) != state.seen_ended
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    /// Returns when it has ended, or execd has failed to say so.
    pub async fn end(&self, why: Why) {
        self.begin_to_end(why);
        let _ = tokio::time::timeout(PATIENCE, self.ended()).await;
    }

    pub async fn ended(&self) {
        self.0.ended.cancelled().await;
    }

    pub(super) fn has_ended(&self, why: Why) {
        self.begin_to_end(why);
        self.0.ended.cancel();
    }

    /// The first reason stands, and is on its way to the database before a successor can start.
    fn begin_to_end(&self, why: Why) {
        let (_one_at_a_time, chat) = (self.0.state.lock(), self.chat().clone());
        if !self.is_ending() {
            drop(self.0.db.write(move |db| ending::record(db, &chat, why)));
            self.0.stop.cancel();
        }
    }

    pub fn is_ending(&self) -> bool {
        self.0.stop.is_cancelled()
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

fn job(workspace: &Workspace, program: &Program, kind: wire::Process) -> wire::Job {
    let cause = if program.kind == Kind::Terminal { Cause::Terminal } else { Cause::Background };
    let (target, background_author) = workspace.process_target(cause);
    wire::Job {
        target,
        argv: program.argv.clone(),
        environment: program.environment.clone(),
        kind: Some(wire::job::Kind::Process(wire::Process { background_author, ..kind })),
        ..wire::Job::default()
    }
}

impl Deref for Hold {
    type Target = Computer;

    fn deref(&self) -> &Computer {
        &self.0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.0.0.state.lock();
        (state.holds, state.used) = (state.holds - 1, Instant::now());
    }
}
