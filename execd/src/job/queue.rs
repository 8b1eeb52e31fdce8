//! Admission: one command for each user, a few for the site, and a fair, bounded wait for the rest.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use bulkhead_proto::Id;
use bulkhead_proto::wire::{Ending, Limits, RunState};
use tokio::sync::watch;

use crate::base::config;
use crate::base::error::{Error, Result};
use crate::base::threads::locked;
use crate::sandbox::cgroup::Group;

const MAX_SHOWN_COMMAND_CHARS: usize = 1000;

pub struct Queue {
    config: config::Queue,
    state: Mutex<State>,
}

struct State {
    /// In order of arrival, except that a user who has had a turn goes to the back.
    entries: Vec<Entry>,
    next_run: u64,
    paused: bool,
}

struct Entry {
    run: u64,
    user: Id,
    workspace: Id,
    command: String,
    limits: Limits,
    /// Runs beside the slots, and never waits.
    server: bool,
    since: Instant,
    group: Weak<Group>,
    signal: watch::Sender<Signal>,
}

#[derive(Clone, Copy, PartialEq)]
struct Signal {
    /// From 1 while waiting; 0 once it has a slot.
    place: u32,
    stop: Option<Ending>,
}

/// A place in the queue, then a slot. Dropping it gives either up.
pub struct Ticket {
    pub run: u64,
    queue: Arc<Queue>,
    signal: watch::Receiver<Signal>,
}

impl Queue {
    pub fn new(config: config::Queue, first_run: u64, paused: bool) -> Self {
        Self {
            config,
            state: Mutex::new(State { entries: Vec::new(), next_run: first_run, paused }),
        }
    }

    /// With a `pool`, it is a server.
    pub fn join(
        self: &Arc<Self>,
        user: &Id,
        workspace: &Id,
        argv: &[String],
        limits: Limits,
        pool: Option<config::Servers>,
    ) -> Result<Ticket> {
        let mut state = locked(&self.state);
        if state.paused {
            return Err(paused());
        }
        let run = state.next_run;
        pool.map(|pool| require_room(&state, user, pool)).transpose()?;
        let place = if pool.is_some() { 0 } else { u32::MAX };
        let (signal, receiver) = watch::channel(Signal { place, stop: None });
        state.entries.push(Entry {
            run,
            user: user.clone(),
            workspace: workspace.clone(),
            command: argv.join(" ").chars().take(MAX_SHOWN_COMMAND_CHARS).collect(),
            limits,
            server: pool.is_some(),
            since: Instant::now(),
            group: Weak::new(),
            signal,
        });
        self.fill_slots(&mut state);

        let config::Queue { waiting, waiting_per_user, .. } = self.config;
        let waiters = || state.entries.iter().filter(|entry| !entry.is_running());
        let full = if waiters().filter(|it| it.user == *user).count() > waiting_per_user as usize {
            Some(format!("You already have {waiting_per_user} commands waiting"))
        } else {
            (waiters().count() > waiting as usize)
                .then(|| format!("{waiting} commands are already waiting"))
        };
        if let Some(full) = full {
            state.entries.pop();
            return Err(Error::Exhausted(format!("{full}. Try again when some have finished.")));
        }
        state.next_run += 1;
        announce_places(&state);
        Ok(Ticket { run, queue: self.clone(), signal: receiver })
    }

    /// Asks commands to end, chosen by their number and workspace.
    pub fn stop(&self, ending: Ending, matches: impl Fn(u64, &Id) -> bool) {
        for entry in locked(&self.state).entries.iter().filter(|it| matches(it.run, &it.workspace))
        {
            entry.stop(ending);
        }
    }

    /// Running commands go on; waiting ones are refused. Servers end, or they would take more work.
    pub fn set_paused(&self, paused: bool) {
        let mut state = locked(&self.state);
        state.paused = paused;
        if paused {
            state.entries.retain(Entry::is_running);
            state
                .entries
                .iter()
                .filter(|it| it.server)
                .for_each(|it| it.stop(Ending::KilledByOperator));
        }
    }

    pub fn is_paused(&self) -> bool {
        locked(&self.state).paused
    }

    pub fn require_unpaused(&self) -> Result<()> {
        if self.is_paused() { Err(paused()) } else { Ok(()) }
    }

    /// Running commands first, then the queue in order.
    pub fn runs(&self) -> Vec<RunState> {
        let describe = |entry: &Entry| {
            let used = entry.group.upgrade().map(|group| group.current_use()).unwrap_or_default();
            RunState {
                run: entry.run,
                user: entry.user.to_string(),
                workspace: entry.workspace.to_string(),
                command: entry.command.clone(),
                queued: entry.signal.borrow().place,
                limits: Some(entry.limits),
                wall_ms: entry.since.elapsed().as_millis() as u64,
                cpu_ms: used.cpu_ms,
                memory_bytes: used.memory_bytes,
                processes: used.processes,
                server: entry.server,
            }
        };
        let mut runs: Vec<_> = locked(&self.state).entries.iter().map(describe).collect();
        runs.sort_by_key(|run| (run.queued, run.run));
        runs
    }

    fn fill_slots(&self, state: &mut State) {
        let running = state.entries.iter().filter(|entry| entry.is_running() && !entry.server);
        let mut busy: Vec<Id> = running.map(|entry| entry.user.clone()).collect();
        for entry in state.entries.iter_mut().filter(|entry| !entry.server) {
            if busy.len() < self.config.slots.get() as usize && !busy.contains(&entry.user) {
                busy.push(entry.user.clone());
                entry.since = Instant::now();
                entry.set_place(0);
            }
        }
    }
}

/// Everyone's first command comes before anyone's second.
fn announce_places(state: &State) {
    let commands = state.entries.iter().filter(|entry| !entry.server);
    let (running, waiting): (Vec<_>, Vec<_>) = commands.partition(|it| it.is_running());
    let mut turns: HashMap<&Id, u32> = running.iter().map(|entry| (&entry.user, 1)).collect();
    let mut by_round = Vec::new();
    for entry in waiting {
        let round = turns.entry(&entry.user).or_default();
        by_round.push((*round, entry));
        *round += 1;
    }
    by_round.sort_by_key(|(round, _)| *round);
    for (place, (_, entry)) in (1..).zip(by_round) {
        entry.set_place(place);
    }
}

fn require_room(state: &State, user: &Id, pool: config::Servers) -> Result<()> {
    let servers = || state.entries.iter().filter(|entry| entry.server);
    let full = if servers().filter(|it| it.user == *user).count() >= pool.running_per_user as usize
    {
        format!("You already have {} MCP servers running", pool.running_per_user)
    } else if servers().count() >= pool.running as usize {
        format!("{} MCP servers are already running", pool.running)
    } else {
        return Ok(());
    };
    Err(Error::Exhausted(format!(
        "{full}. Try again when one has stopped, or ask the operator to raise the limit."
    )))
}

fn paused() -> Error {
    Error::Refused(
        "The server's operator has paused commands. They can lift that with `bulkheadctl resume`."
            .into(),
    )
}

impl Entry {
    fn is_running(&self) -> bool {
        self.signal.borrow().place == 0
    }

    fn stop(&self, ending: Ending) {
        self.signal.send_modify(|signal| signal.stop = signal.stop.or(Some(ending)));
    }

    fn set_place(&self, place: u32) {
        self.signal.send_if_modified(|signal| std::mem::replace(&mut signal.place, place) != place);
    }
}

impl Ticket {
    /// Waits for a slot, reporting each place on the way.
    pub async fn slot(&self, mut report: impl FnMut(u32)) -> Result<()> {
        let mut signal = self.signal.clone();
        loop {
            match signal.borrow_and_update().place {
                0 => return Ok(()),
                place => report(place),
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
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = locked(&self.queue.state);
        let Some(index) = state.entries.iter().position(|it| it.run == self.run) else { return };
        let left = state.entries.remove(index);
        if left.is_running() && !left.server {
            state.entries.sort_by_key(|entry| entry.user == left.user);
        }
        self.queue.fill_slots(&mut state);
        announce_places(&state);
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn queue(slots: u32) -> Arc<Queue> {
        let slots = NonZeroU32::new(slots).unwrap();
        Arc::new(Queue::new(config::Queue { slots, waiting: 6, waiting_per_user: 3 }, 1, false))
    }

    fn join(queue: &Arc<Queue>, user: &str) -> Result<Ticket> {
        let user = Id::parse(user).unwrap();
        queue.join(&user, &user, &[], Limits::default(), None)
    }

    #[test]
    fn a_user_with_many_commands_takes_turns_with_a_latecomer() {
        let queue = queue(1);
        let mut tickets: Vec<_> =
            ["a", "a", "a", "b", "b"].map(|it| join(&queue, it).unwrap()).into();
        let mut order = String::new();
        while let Some(running) = queue.runs().first() {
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
                let runs = queue.runs();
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
