//! People's terminals. A login has one in each chat, which outlasts a reload of its page.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::computers::settle_and_announce;
use crate::agent::turn::Turns;
use crate::base::error::{Error, Result};
use crate::features::computers::{Computer, Hold, Keyboard, Terminal, TerminalSize};
use crate::features::core::Core;
use crate::features::live_access::LiveAccess;

/// How much of its output a tab is shown when it comes back.
const MAX_KEPT_BYTES: usize = 256 * 1024;
/// After this much silence, what was changed becomes a step.
const QUIET: Duration = Duration::from_millis(700);
/// 4 MB a second, so that a flood which nobody watches costs the site little.
const UNWATCHED_PAUSE_PER_BYTE: Duration = Duration::from_nanos(250);

/// A chat's id, and the digest of a login.
type Key = (String, Vec<u8>);

#[derive(Default)]
pub struct Terminals {
    open: Mutex<HashMap<Key, Arc<Session>>>,
}

/// One that has just started. It ends unless it is given to `Terminals::run`.
pub struct Shell {
    session: Arc<Session>,
    terminal: Terminal,
    access: LiveAccess,
}

struct Session {
    computer: Computer,
    keyboard: Keyboard,
    screen: Mutex<Screen>,
    /// Set unless the shell simply ended.
    refusal: OnceLock<Error>,
    ended: CancellationToken,
}

#[derive(Default)]
struct Screen {
    kept: VecDeque<u8>,
    /// Where the output goes, and what tells that tab that another has taken its place.
    viewer: Option<(mpsc::Sender<Bytes>, CancellationToken)>,
}

/// A tab's hold on a terminal, until another tab takes it over.
pub struct Attached {
    /// What was printed before.
    pub earlier: Bytes,
    /// Not reading slows the program down.
    pub output: mpsc::Receiver<Bytes>,
    pub keyboard: Keyboard,
    pub parting: Parting,
}

pub struct Parting {
    session: Arc<Session>,
    replaced: CancellationToken,
    _computer: Hold,
}

pub enum Parted {
    Exited,
    Replaced,
    Refused(Error),
}

impl Terminals {
    /// Starts a shell, and the chat's computer, unless this login has one there.
    pub async fn attach(
        &self,
        core: &Core,
        access: LiveAccess,
        size: TerminalSize,
    ) -> Result<(Attached, Option<Shell>)> {
        let computer = crate::agent::computer::open(core, &access.chat).await?;
        let key = (access.chat.id().to_owned(), access.credential.secret.digest());
        let running = |open: &HashMap<Key, Arc<Session>>| {
            open.get(&key).filter(|it| !it.computer.is_ending()).cloned()
        };
        let found = running(&self.open.lock());
        if let Some(session) = found {
            return Ok((session.attach(), None));
        }
        let terminal = computer.terminal(size).await?;
        let mut open = self.open.lock();
        // Another tab may have started one meanwhile.
        if let Some(session) = running(&open) {
            return Ok((session.attach(), None));
        }
        let (screen, refusal, ended) = Default::default();
        let (computer, keyboard) = (Computer::clone(&computer), terminal.keyboard());
        let session = Arc::new(Session { computer, keyboard, screen, refusal, ended });
        open.insert(key, session.clone());
        Ok((session.attach(), Some(Shell { session, terminal, access })))
    }

    /// Returns when the shell has ended, or the right to it.
    pub async fn run(
        &self,
        core: &Core,
        turns: &Turns,
        Shell { session, terminal, access }: Shell,
        revocations: watch::Receiver<()>,
    ) {
        let (printed, mut prints) = watch::channel(());
        let settle_when_quiet = async {
            while prints.changed().await.is_ok() {
                while let Ok(Ok(())) = timeout(QUIET, prints.changed()).await {}
                // If this fails, the next turn catches up.
                let _ = settle_and_announce(core, turns, &session.computer).await;
            }
        };
        tokio::select! {
            () = session.show(terminal, &printed) => {}
            () = settle_when_quiet => {}
            refusal = access.lost(&core.db, revocations) => drop(session.refusal.set(refusal)),
        }
        self.open.lock().retain(|_, other| !Arc::ptr_eq(other, &session));
        session.ended.cancel();
    }
}

impl Session {
    fn attach(self: &Arc<Self>) -> Attached {
        let ((sender, output), replaced) = (mpsc::channel(1), CancellationToken::new());
        let mut screen = self.screen.lock();
        if let Some((_, previous)) = screen.viewer.replace((sender, replaced.clone())) {
            previous.cancel();
        }
        Attached {
            earlier: Vec::from(screen.kept.clone()).into(),
            output,
            keyboard: self.keyboard.clone(),
            parting: Parting { session: self.clone(), replaced, _computer: self.computer.hold() },
        }
    }

    /// Takes the terminal, so that the shell ends with this.
    async fn show(&self, mut terminal: Terminal, printed: &watch::Sender<()>) {
        while let Some(output) = terminal.read().await {
            printed.send_replace(());
            let viewer = {
                let Screen { kept, viewer } = &mut *self.screen.lock();
                kept.extend(&output[..]);
                kept.drain(..kept.len().saturating_sub(MAX_KEPT_BYTES));
                viewer.clone()
            };
            let pause = UNWATCHED_PAUSE_PER_BYTE * output.len() as u32;
            let sent = match viewer {
                Some((viewer, replaced)) => replaced.run_until_cancelled(viewer.send(output)).await,
                None => None,
            };
            if !matches!(sent, Some(Ok(()))) {
                sleep(pause).await;
            }
        }
    }
}

impl Parting {
    /// Waits until the tab has lost the terminal.
    pub async fn parted(&self) -> Parted {
        tokio::select! {
            () = self.replaced.cancelled() => return Parted::Replaced,
            () = self.session.ended.cancelled() => {}
        }
        self.session.refusal.get().cloned().map_or(Parted::Exited, Parted::Refused)
    }
}
