//! Asking a person while a command runs, and telling the command's caller what it was refused.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use super::{Blocked, MAX_BLOCKED, Relay, TunnelSpec};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::exec::Sandboxes;
use crate::net::gateway::credentials::Git;

/// In a terminal no next command ends an answer, so it also ends once it has been unused this long.
const YES_LASTS: Duration = Duration::from_secs(10 * 60);
const NO_LASTS: Duration = Duration::from_secs(15);
const MAX_ANSWERS: usize = 100;

/// What a sandbox wants of the gateway.
#[derive(Clone, Debug)]
pub enum Want {
    /// With the first of them, and the indexes that will hear of all.
    Packages {
        first: String,
        hosts: Vec<Target>,
    },
    Git(Git),
}

pub enum Ruling {
    Allow,
    Ask,
    /// Worded for the model.
    Refuse(String),
}

/// A question for the owner of a chat. It is moot once nobody waits for `answer`.
pub struct Asking {
    pub spec: TunnelSpec,
    pub want: Want,
    /// `Ok(true)` if the chat now has a grant for it.
    pub answer: oneshot::Sender<Result<bool>>,
}

/// Where the questions of all tunnels wait to be put. Each tunnel has one at a time.
pub struct Desk {
    sender: mpsc::UnboundedSender<Asking>,
    receiver: tokio::sync::Mutex<mpsc::UnboundedReceiver<Asking>>,
}

/// One tunnel's.
pub struct Questions {
    turn: tokio::sync::Mutex<()>,
    waiting: watch::Sender<bool>,
    withdrawn: Notify,
    /// Those that hold for the present command alone.
    answers: Mutex<Vec<(Want, Result<()>, Instant)>>,
    told: Mutex<HashSet<Blocked>>,
    blocked: mpsc::Sender<Blocked>,
}

struct Waiting<'a>(&'a watch::Sender<bool>);

impl Want {
    /// A yes to a push holds for that one request.
    fn is_answered_by(&self, earlier: &Self, allowed: bool) -> bool {
        match (self, earlier) {
            (Self::Packages { .. }, Self::Packages { .. }) => true,
            (Self::Git(now), Self::Git(then)) => {
                now == then && (now.changes.is_empty() || !allowed)
            }
            _ => false,
        }
    }
}

impl Default for Desk {
    fn default() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { sender, receiver: receiver.into() }
    }
}

impl Sandboxes {
    pub async fn next_question(&self) -> Option<Asking> {
        self.desk.receiver.lock().await.recv().await
    }
}

impl Questions {
    pub(super) fn new(blocked: mpsc::Sender<Blocked>) -> Self {
        let (turn, waiting, withdrawn, answers, told) = Default::default();
        Self { turn, waiting, withdrawn, answers, told, blocked }
    }

    /// Whether a person is being asked.
    pub fn waiting(&self) -> watch::Receiver<bool> {
        self.waiting.subscribe()
    }

    /// What was answered or reported for the last command no longer counts.
    pub fn begin_command(&self) {
        self.answers.lock().clear();
        self.told.lock().clear();
    }

    /// Takes the open question back, and refuses the request that raised it.
    pub fn withdraw(&self) {
        self.withdrawn.notify_waiters();
    }

    pub(super) fn tell(&self, blocked: Blocked) {
        let mut told = self.told.lock();
        if told.len() < MAX_BLOCKED && told.insert(blocked.clone()) {
            let _ = self.blocked.try_send(blocked);
        }
    }

    fn earlier_answer(&self, want: &Want) -> Option<Result<()>> {
        let mut answers = self.answers.lock();
        answers
            .retain(|(_, it, used)| used.elapsed() < if it.is_ok() { YES_LASTS } else { NO_LASTS });
        let (_, answer, used) =
            answers.iter_mut().find(|(then, it, _)| want.is_answered_by(then, it.is_ok()))?;
        *used = Instant::now();
        Some(answer.clone())
    }
}

impl Relay {
    /// Returns once the policy or a person allows it.
    pub(super) async fn permit(&self, want: Want) -> Result<()> {
        if let Some(settled) = self.settled(&want).await {
            return settled;
        }
        let (questions, (answer, answered)) = (&self.questions, oneshot::channel());
        let withdrawn = questions.withdrawn.notified();
        let ask = async {
            let _turn = questions.turn.lock().await;
            if let Some(settled) = self.settled(&want).await {
                return settled;
            }
            let _waiting = Waiting::begin(&questions.waiting);
            let asking = Asking { spec: self.spec.clone(), want: want.clone(), answer };
            self.sandboxes.desk.sender.send(asking).map_err(Error::internal)?;
            let answer = answered.await.map_err(Error::internal)?;
            if !matches!(answer, Ok(true)) {
                let mut answers = questions.answers.lock();
                answers.truncate(MAX_ANSWERS);
                answers.insert(0, (want.clone(), answer.clone().map(drop), Instant::now()));
            }
            // The settings may have changed meanwhile.
            match (answer, self.ruling(&want).await?) {
                (_, Ruling::Refuse(why)) => Err(Error::Forbidden(why)),
                (answer, _) => answer.map(drop),
            }
        };
        tokio::select! {
            answer = ask => answer,
            () = withdrawn => Err(Error::Forbidden("The command ended before the user answered.".into())),
        }
    }

    async fn settled(&self, want: &Want) -> Option<Result<()>> {
        match self.ruling(want).await {
            Ok(Ruling::Allow) => Some(Ok(())),
            Ok(Ruling::Ask) => self.questions.earlier_answer(want),
            Ok(Ruling::Refuse(why)) => Some(Err(Error::Forbidden(why))),
            Err(error) => Some(Err(error)),
        }
    }

    async fn ruling(&self, want: &Want) -> Result<Ruling> {
        let (policy, spec, want) = (self.sandboxes.policy.ruling, self.spec.clone(), want.clone());
        self.sandboxes.db.read(move |db| policy(db, &spec, &want)).await
    }
}

impl<'a> Waiting<'a> {
    fn begin(flag: &'a watch::Sender<bool>) -> Self {
        flag.send_replace(true);
        Self(flag)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.send_replace(false);
    }
}
