//! Admission: each lane has a few slots for each user and for the site. Commands and helpers wait
//! for one, fairly and in bounded numbers; what lasts is refused when there is none.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use bulkhead_proto::Id;
use bulkhead_proto::wire::queued::Reason;
use bulkhead_proto::wire::{Ending, Lane, Limits, Queued, RunState, Waits};
use tokio::sync::watch;

use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::threads::locked;
use crate::sandbox::cgroup::Group;

const MAX_SHOWN_COMMAND_CHARS: usize = 1000;
const WAITING_LANES: [Lane; 2] = [Lane::Command, Lane::Helper];

pub struct Queue {
    /// By lane.
    slots: [Room; 5],
    waiting: Room,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
struct Room {
    site: u32,
    user: u32,
}

struct State {
    /// In order of arrival, except that a user who has had a turn goes to the back.
    entries: Vec<Entry>,
    next_run: u64,
    paused: bool,
}

/// What the queue knows of a job.
#[derive(Clone)]
pub struct Listing {
    pub lane: Lane,
    pub user: Id,
    pub workspace: Id,
    pub limits: Limits,
}

struct Entry {
    run: u64,
    job: Listing,
    command: String,
    since: Instant,
    group: Weak<Group>,
    signal: watch::Sender<Signal>,
}

#[derive(Clone, Copy, PartialEq)]
struct Signal {
    /// `None` once it has a slot.
    queued: Option<Queued>,
    stop: Option<Ending>,
}

/// A place in the queue, then a slot. Dropping it gives either up.
pub struct Ticket {
    pub run: u64,
    queue: Arc<Queue>,
    signal: watch::Receiver<Signal>,
}

impl Queue {
    pub fn new(config: &Config, first_run: u64, paused: bool) -> Self {
        let Config { queue, servers, computers, .. } = config;
        let room = |site, user| Room { site, user };
        Self {
            slots: [
                room(queue.slots.get(), queue.slots_per_user.get()),
                room(queue.helpers.get(), queue.helpers_per_user.get()),
                room(servers.running, servers.running_per_user),
                room(computers.running, computers.running_per_user),
                room(computers.background, computers.background_per_user),
            ],
            waiting: room(queue.waiting, queue.waiting_per_user),
            state: Mutex::new(State { entries: Vec::new(), next_run: first_run, paused }),
        }
    }

    pub fn join(self: &Arc<Self>, job: Listing, argv: &[String]) -> Result<Ticket> {
        let mut state = locked(&self.state);
        if state.paused {
            return Err(paused());
        }
        let (run, lane) = (state.next_run, job.lane);
        if lane == Lane::Computer
            && state.jobs(lane, true).any(|it| it.job.workspace == job.workspace)
        {
            return Err(Error::Exists("The workspace has a computer already.".into()));
        }
        let queued = match state.require_room(self.slots[lane as usize], &job, true) {
            Ok(()) => None,
            Err(_) if WAITING_LANES.contains(&lane) => {
                state.require_room(self.waiting, &job, false).map(|()| Some(Queued::default()))?
            }
            Err(full) => return Err(full),
        };
        let (signal, receiver) = watch::channel(Signal { queued, stop: None });
        let command = argv.join(" ").chars().take(MAX_SHOWN_COMMAND_CHARS).collect();
        let (since, group) = (Instant::now(), Weak::new());
        state.entries.push(Entry { run, job, command, since, group, signal });
        state.next_run += 1;
        self.advance(&mut state, lane);
        Ok(Ticket { run, queue: self.clone(), signal: receiver })
    }

    /// Asks jobs to end, and tells whether there was any.
    pub fn stop(&self, ending: Ending, matches: impl Fn(u64, &Listing) -> bool) -> bool {
        let state = locked(&self.state);
        let found = state.entries.iter().filter(|it| matches(it.run, &it.job));
        found.map(|entry| entry.stop(ending)).count() > 0
    }

    /// Waiting jobs are refused. What lasts ends, or it would take more work, and a computer takes
    /// its commands along. Other running jobs go on.
    pub fn set_paused(&self, paused: bool) {
        let mut state = locked(&self.state);
        state.paused = paused;
        if paused {
            state.entries.retain(Entry::is_running);
            let lasting = state.entries.iter().filter(|it| !WAITING_LANES.contains(&it.job.lane));
            lasting.for_each(|it| it.stop(Ending::KilledByOperator));
        }
    }

    pub fn is_paused(&self) -> bool {
        locked(&self.state).paused
    }

    pub fn require_unpaused(&self) -> Result<()> {
        if self.is_paused() { Err(paused()) } else { Ok(()) }
    }

    /// Of one lane, how many run and how many wait.
    pub fn count(&self, lane: Lane) -> (u32, u32) {
        let state = locked(&self.state);
        (state.jobs(lane, true).count() as u32, state.jobs(lane, false).count() as u32)
    }

    pub fn waits(&self, user: &Id) -> Waits {
        let state = locked(&self.state);
        let own = |lane, running| state.jobs(lane, running).filter(|it| it.job.user == *user);
        Waits {
            commands_in: own(Lane::Command, true).map(|it| it.job.workspace.to_string()).collect(),
            helper: own(Lane::Helper, false).find_map(|it| it.signal.borrow().queued),
        }
    }

    /// Running jobs first, then the queue in order.
    pub fn runs(&self, matches: impl Fn(&Listing) -> bool) -> Vec<RunState> {
        let describe = |entry: &Entry| {
            let run = RunState {
                run: entry.run,
                user: entry.job.user.to_string(),
                workspace: entry.job.workspace.to_string(),
                command: entry.command.clone(),
                queued: entry.signal.borrow().queued.map_or(0, |it| it.place),
                limits: Some(entry.job.limits),
                wall_ms: entry.since.elapsed().as_millis() as u64,
                lane: entry.job.lane.into(),
                ..RunState::default()
            };
            (run, entry.group.clone())
        };
        let measure = |(mut run, group): (RunState, Weak<Group>)| {
            if let Some(it) = group.upgrade() {
                (run.cpu_ms, run.memory_bytes, run.processes) =
                    (it.cpu_ms(), it.memory_bytes(), it.processes());
            }
            run
        };
        let listed: Vec<_> = locked(&self.state)
            .entries
            .iter()
            .filter(|it| matches(&it.job))
            .map(describe)
            .collect();
        let mut runs: Vec<_> = listed.into_iter().map(measure).collect();
        runs.sort_by_key(|run| (run.queued, run.run));
        runs
    }

    /// Fills the lane's slots, and tells the rest their places. Everyone's first job comes before
    /// anyone's second.
    fn advance(&self, state: &mut State, lane: Lane) {
        let room = self.slots[lane as usize];
        let mut running: HashMap<Id, u32> = HashMap::new();
        state.jobs(lane, true).for_each(|it| *running.entry(it.job.user.clone()).or_default() += 1);
        let (mut turns, mut by_round) = (running.clone(), Vec::new());
        for entry in state.entries.iter_mut().filter(|it| it.job.lane == lane && !it.is_running()) {
            let round = turns.entry(entry.job.user.clone()).or_default();
            by_round.push((*round, entry));
            *round += 1;
        }
        by_round.sort_by_key(|(round, _)| *round);
        let (mut taken, mut place) = (running.values().sum::<u32>(), 0);
        for (_, entry) in by_round {
            let own = running.entry(entry.job.user.clone()).or_default();
            if taken < room.site && *own < room.user {
                (taken, *own, entry.since) = (taken + 1, *own + 1, Instant::now());
                entry.set_place(None);
            } else {
                let reason = if *own < room.user { Reason::Site } else { Reason::User };
                place += 1;
                entry.set_place(Some(Queued { place, reason: reason.into() }));
            }
        }
    }
}

impl State {
    fn jobs(&self, lane: Lane, running: bool) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |it| it.job.lane == lane && it.is_running() == running)
    }

    fn require_room(&self, room: Room, job: &Listing, running: bool) -> Result<()> {
        let what = ["commands", "files", "MCP servers", "computers", "background processes"];
        let (what, jobs) = (what[job.lane as usize], || self.jobs(job.lane, running));
        let (state, advice) = match running {
            true => ("running", "one has stopped, or ask the operator to raise the limit"),
            false => ("waiting", "some have finished"),
        };
        let full = if jobs().filter(|it| it.job.user == job.user).count() >= room.user as usize {
            format!("You already have {} {what}", room.user)
        } else if jobs().count() >= room.site as usize {
            format!("{} {what} are already", room.site)
        } else {
            return Ok(());
        };
        Err(Error::Exhausted(format!("{full} {state}. Try again when {advice}.")))
    }
}

fn paused() -> Error {
    Error::Refused(
        "The server's operator has paused commands. They can lift that with `bulkheadctl resume`."
            .into(),
    )
}

impl Entry {
    fn is_running(&self) -> bool {
        self.signal.borrow().queued.is_none()
    }

    fn stop(&self, ending: Ending) {
        self.signal.send_modify(|signal| signal.stop = signal.stop.or(Some(ending)));
    }

    fn set_place(&self, place: Option<Queued>) {
        self.signal.send_if_modified(|it| std::mem::replace(&mut it.queued, place) != place);
    }
}

impl Ticket {
    /// Waits for a slot, reporting each place on the way.
    pub async fn slot(&self, mut report: impl FnMut(Queued)) -> Result<()> {
        let mut signal = self.signal.clone();
        loop {
            match signal.borrow_and_update().queued {
                None => return Ok(()),
                Some(place) => report(place),
            }
            // Only a pause takes an entry from under its ticket.
            signal.changed().await.map_err(|_| paused())?;
        }
    }

    /// Returns when someone asks for the command to end.
    pub async fn stopped(&self) -> Ending {
        let stop = self.signal.clone().wait_for(|it| it.stop.is_some()).await.map(|it| it.stop);
        match stop {
            Ok(Some(ending)) => ending,
            _ => std::future::pending().await,
        }
    }

    pub fn started(&self, group: Weak<Group>) {
        let mut state = locked(&self.queue.state);
        if let Some(entry) = state.entries.iter_mut().find(|entry| entry.run == self.run) {
            entry.group = group;
        }
    }

    /// Gives up the slot, if there is room in the background.
    pub fn move_to_background(&self) -> Result<()> {
        let (mut state, lane) = (locked(&self.queue.state), Lane::Background);
        let index = state.entries.iter().position(|it| it.run == self.run).ok_or_else(paused)?;
        if state.entries[index].job.lane == lane {
            return Ok(());
        }
        let job = Listing { lane, ..state.entries[index].job.clone() };
        state.require_room(self.queue.slots[lane as usize], &job, true)?;
        let left = std::mem::replace(&mut state.entries[index].job, job);
        state.entries.sort_by_key(|entry| entry.job.user == left.user);
        self.queue.advance(&mut state, left.lane);
        Ok(())
    }

    /// Takes a slot back even if none is free, and others then wait for longer. This job cannot
    /// wait for one, since that slot's holder may be waiting for its workspace.
    pub fn return_to(&self, lane: Lane) {
        let mut state = locked(&self.queue.state);
        if let Some(entry) = state.entries.iter_mut().find(|entry| entry.run == self.run) {
            entry.job.lane = lane;
        }
        self.queue.advance(&mut state, lane);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = locked(&self.queue.state);
        let Some(index) = state.entries.iter().position(|it| it.run == self.run) else { return };
        let left = state.entries.remove(index);
        if left.is_running() && WAITING_LANES.contains(&left.job.lane) {
            state.entries.sort_by_key(|entry| entry.job.user == left.job.user);
        }
        self.queue.advance(&mut state, left.job.lane);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn queue(slots: u32) -> Arc<Queue> {
        let config = format!("queue = {{ slots = {slots}, waiting = 6, waiting_per_user = 3 }}");
        Arc::new(Queue::new(&toml::from_str(&config).unwrap(), 1, false))
    }

    fn join(queue: &Arc<Queue>, user: &str) -> Result<Ticket> {
        let user = Id::parse(user).unwrap();
        let (lane, limits) = (Lane::Command, Limits::default());
        queue.join(Listing { lane, workspace: user.clone(), user, limits }, &[])
    }

    #[test]
    fn a_user_with_many_commands_takes_turns_with_a_latecomer() {
        let queue = queue(1);
        let mut tickets: Vec<_> =
            ["a", "a", "a", "b", "b"].map(|it| join(&queue, it).unwrap()).into();
        let mut order = String::new();
        while let Some(running) = queue.runs(|_| true).first() {
            order += &running.user;
            tickets.retain(|ticket| ticket.run != running.run);
        }
        assert_eq!(order, "ababa");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_limit_is_passed_and_no_slot_is_wasted(
            moves in prop::collection::vec(("[a-d]", prop::option::weighted(0.3, 0..8usize)), 0..60),
        ) {
            let (queue, mut tickets) = (queue(2), Vec::new());
            for (user, leaving) in moves {
                match leaving {
                    Some(index) if index < tickets.len() => drop(tickets.remove(index)),
                    _ => tickets.extend(join(&queue, &user)),
                }
                let runs = queue.runs(|_| true);
                let (running, waiting): (Vec<_>, Vec<_>) = runs.iter().partition(|it| it.queued == 0);
                let users = |runs: &[&RunState]| {
                    runs.iter().map(|run| &run.user).collect::<std::collections::HashSet<_>>().len()
                };
                prop_assert_eq!(runs.len(), tickets.len());
                prop_assert_eq!(running.len(), users(&running));
                prop_assert_eq!(running.len(), users(&runs.iter().collect::<Vec<_>>()).min(2));
                prop_assert!(waiting.len() <= 6);
                prop_assert!(waiting.iter().map(|run| run.queued).eq(1..=waiting.len() as u32));
            }
        }
    }
}
