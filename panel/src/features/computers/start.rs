//! Finding or starting a chat's computer, and making room for it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bulkhead_proto::wire;
use futures_util::future;
use tokio_util::sync::CancellationToken;

use super::ending::{self, Why};
use super::{Computer, Computers, Hold, programs};
use crate::base::error::{Error, Result};
use crate::exec::bundles::Bundle;
use crate::exec::{Feed, Purpose, Run, SITE_VENV, Tunnel, TunnelSpec};
use crate::features::chats::OwnedChat;
use crate::features::workspaces::{Actor, Workspace};
use crate::store::settings::Limits;

/// Above this share of the memory that all computers have, idle ones make room.
const CROWDED_PERCENT: u64 = 80;

/// All that a computer depends on and cannot change. When this does, it ends.
#[derive(Clone, PartialEq)]
pub struct View {
    /// Without a time limit.
    pub limits: Limits,
    /// Bundles by name.
    pub skills: BTreeMap<String, String>,
    pub project: Option<String>,
    /// When the site's Python environment was installed.
    pub site_python: Option<i64>,
    pub username: String,
    /// Whether the model's commands run in it. If not, only terminals do.
    pub for_the_model: bool,
}

/// What a new computer is shown.
pub struct Setup {
    pub skills: HashMap<String, Bundle>,
    pub project: Option<Bundle>,
}

impl Computers {
    /// `setup` is awaited only for a new one. With no room, the error is `Error::TooLarge`.
    pub async fn open(
        self: &Arc<Self>,
        chat: &OwnedChat,
        view: View,
        setup: impl Future<Output = Result<Setup>>,
    ) -> Result<Hold> {
        let _turn = self.turn_to_start(chat).lock_owned().await;
        match self.find(chat) {
            Some(computer) if *computer.view() == view => return Ok(computer.hold()),
            Some(outdated) => outdated.end(Why::Changed).await,
            None => {}
        }
        let setup = setup.await?;
        self.make_room_for(chat).await?;
        self.start(chat, view, setup).await
    }

    fn turn_to_start(&self, chat: &OwnedChat) -> Arc<tokio::sync::Mutex<()>> {
        let mut starting = self.starting.lock();
        starting.retain(|_, turn| turn.strong_count() > 0);
        let turn = starting.get(chat.id()).and_then(|it| it.upgrade()).unwrap_or_default();
        starting.insert(chat.id().into(), Arc::downgrade(&turn));
        turn
    }

    async fn start(self: &Arc<Self>, chat: &OwnedChat, view: View, setup: Setup) -> Result<Hold> {
        let network = TunnelSpec::new(Purpose::Command, chat.id(), chat.user_id());
        let (tunnel, blocked) = self.sandboxes.open_tunnel(network).await?;
        let workspace = Workspace::new(&self.db, &self.execd, chat, Actor::Person);
        let (Setup { skills, project }, helpers) = (setup, programs::helpers());
        let job = wire::Job {
            target: Some(workspace.target()),
            argv: vec!["computer".into()],
            limits: Some(view.limits.into()),
            environment: programs::environment(&view.username),
            helpers: helpers.id().into(),
            venv: SITE_VENV.into(),
            tunnel: tunnel.id().into(),
            kind: Some(wire::job::Kind::Computer(wire::Computer {
                skills: skills.iter().map(|(name, it)| (name.clone(), it.id().into())).collect(),
                project: project.as_ref().map_or("", Bundle::id).into(),
            })),
        };
        let bundles = skills.into_values().chain(project).chain([helpers]).collect();
        let stop = CancellationToken::new();
        let unless_started = stop.clone().drop_guard();
        let feed = || future::ok(Feed::until(stop.clone()));
        let mut run = tunnel.execd().supplied(job, bundles, feed).await?;
        let limits = run.until_started().await?.limits.unwrap_or_default().into();

        let owned = chat.clone();
        let previous = self.db.write(move |db| ending::record_start(db, &owned)).await?;
        let (execd, stop) = (tunnel.execd().clone(), unless_started.disarm());
        let way_out = (tunnel.questions().clone(), blocked);
        let computer =
            Computer::new(self.db.clone(), execd, workspace, (view, limits), way_out, stop);
        computer.tell_model(previous.map(Why::notice));
        let hold = computer.hold();
        self.running.lock().insert(chat.id().into(), computer.clone());
        tokio::spawn(self.clone().see_out(computer, run, tunnel));
        Ok(hold)
    }

    async fn see_out(self: Arc<Self>, computer: Computer, run: Run, _tunnel: Tunnel) {
        let why = match run.drain(|_| future::ready(())).await.map(|end| end.ending()) {
            Ok(wire::Ending::TimeLimit) => Why::Age,
            Ok(wire::Ending::KilledByOperator) => Why::Operator,
            _ => Why::Failed,
        };
        computer.has_ended(why);
        self.running.lock().retain(|_, other| !other.is(&computer));
        if computer.may_be_unsettled() {
            self.unsettled.lock().push(computer);
        }
    }

    /// execd has the last word, and refuses a computer for which there is still no room.
    async fn make_room_for(&self, chat: &OwnedChat) -> Result<()> {
        let site = self.measure().await?;
        if site.most == 0 {
            return Err(Error::TooLarge("This server runs no lasting computers.".into()));
        }
        let (own, others): (Vec<_>, Vec<_>) =
            self.all().into_iter().partition(|it| it.chat().user_id() == chat.user_id());
        if own.len() >= site.most_per_user as usize {
            evict_one(own).await;
        } else if site.running >= site.most {
            evict_one([own, others].concat()).await;
        }
        Ok(())
    }

    /// Ends the idle computer with the most memory, if computers together are short of it.
    pub async fn relieve_memory(&self) -> Result<()> {
        let site = self.measure().await?;
        if site.memory_bytes * 100 <= site.max_memory_bytes * CROWDED_PERCENT {
            return Ok(());
        }
        let mut sizes = Vec::new();
        for computer in self.all().into_iter().filter(|it| it.idle_for().is_some()) {
            sizes.push((computer.state().await?.memory_bytes, computer));
        }
        // Ending a small one would cost its chat more than it gave the others.
        let helps = |(bytes, _): &(u64, _)| bytes * 100 >= site.max_memory_bytes;
        if let Some((_, largest)) = sizes.into_iter().filter(helps).max_by_key(|(bytes, _)| *bytes)
        {
            largest.end(Why::Evicted).await;
        }
        Ok(())
    }

    pub(super) async fn measure(&self) -> Result<wire::ComputerUse> {
        Ok(self.execd.computers().measure(wire::Empty {}).await?.into_inner())
    }
}

/// The one that has been idle for longest, among those that run nothing if there are any.
async fn evict_one(among: Vec<Computer>) {
    let idle = among.into_iter().filter_map(|it| Some(((!it.is_busy(), it.idle_for()?), it)));
    if let Some((_, computer)) = idle.max_by_key(|(order, _)| *order) {
        computer.end(Why::Evicted).await;
    }
}
