//! Diffs, undo and eviction.

use std::collections::BTreeMap;

use bulkhead_proto::wire::{CompareRequest, Span, Step};
use bulkhead_tests::Daemon;
use bulkhead_tests::execd::Workspace;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tonic::{Code, Status};

use super::{Site, assert_refused, changes};

#[tokio::test]
async fn a_step_can_be_compared_undone_and_redone_after_a_crash() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.output(
        "mkdir empty; echo old > edited; echo 'echo ran' > tool; chmod +x tool; echo 1 > swapped",
    )
    .await;
    let step = chat
        .run("rm -r empty tool swapped; echo new > edited; mkdir swapped; touch swapped/in")
        .await
        .step();
    let expected = ["MODIFIED edited", "DELETED swapped", "ADDED swapped/in", "DELETED tool"];
    assert_eq!(changes(&step), expected);
    site.instance.crash(Daemon::Execd).await;
    site.execd.answering().await;

    let spans = vec![Span { before: step.before, after: step.after }];
    let request = CompareRequest { target: chat.target(), spans, since_others: false };
    assert_eq!(chat.checkpoints().compare(request).await.unwrap().into_inner(), step);
    assert_eq!(chat.read_at("edited", step.before).await.unwrap(), "old\n");
    assert_refused(chat.read_at("tool", step.after).await, Code::NotFound, "does not exist");

    let undo = chat.restore(step.before).await.unwrap();
    assert_eq!(
        chat.output("./tool; cat edited swapped; ls -d empty").await,
        "ran\nold\n1\nempty\n"
    );
    assert_eq!(changes(&chat.restore(undo.before).await.unwrap()), expected);
}

#[tokio::test]
async fn a_command_cannot_alter_a_checkpoint() {
    let site = Site::start().await;
    let chat = site.chat();
    let written = chat.write("a", "original").await.unwrap().after;
    for _ in 0..2 {
        chat.output("printf tampered | dd of=a conv=notrunc").await;
        chat.restore(written).await.unwrap();
        assert_eq!(chat.read("a").await.unwrap(), "original");
    }
}

#[tokio::test]
async fn the_oldest_steps_within_a_turn_are_evicted_but_never_where_it_began() {
    let site = Site::with("[quota]\ncheckpoints = 1").await;
    let mut chat = site.chat();
    for checkpoint in 2..=9 {
        let turn = if checkpoint <= 3 { 1 } else { 2 };
        assert_eq!(
            chat.in_turn(turn).write("a", checkpoint.to_string()).await.unwrap().after,
            checkpoint
        );
    }
    for checkpoint in [3, 8, 9] {
        assert_eq!(chat.read_at("a", checkpoint).await.unwrap(), checkpoint.to_string());
    }
    assert_refused(chat.restore(7).await, Code::FailedPrecondition, "evicted");
    assert_refused(chat.restore(10).await, Code::NotFound, "newest is 9");
    assert_eq!(std::fs::read_dir(site.state("workspaces/chat/copies")).unwrap().count(), 3);
    assert_eq!(changes(&chat.restore(1).await.unwrap()), ["DELETED a"]);
}

#[tokio::test]
async fn an_undo_that_a_crash_cuts_off_is_finished_at_the_next_start() {
    let site = Site::start().await;
    let chat = site.chat();
    let old = chat.run("echo old | tee {1000..1999} > /dev/null").await.step().after;
    chat.output("echo new | tee {1000..1999} > /dev/null").await;
    let holds =
        |name: &str| std::fs::read(site.state(&format!("workspaces/chat/files/{name}"))).unwrap();
    let execd = site.instance.pid(Daemon::Execd).await;
    let undoing = tokio::spawn({
        let chat = site.chat();
        async move { chat.restore(old).await }
    });
    while holds("1000") != b"old\n" {
        tokio::task::yield_now().await;
    }
    nix::sys::signal::kill(execd, nix::sys::signal::Signal::SIGKILL).unwrap();
    let _ = undoing.await.unwrap();

    let finished = async || chat.read_at("1999", old + 2).await.ok();
    assert_eq!(bulkhead_tests::eventually("the undo to be finished", finished).await, "old\n");
    assert!((1000..2000).all(|name| holds(&name.to_string()) == b"old\n"));
}

/// Contents by path; `None` is a folder.
type Model = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug)]
enum Action {
    Write(String, String),
    MakeFolder(String),
    Move(String, String),
    Delete(String),
}

#[derive(Clone, Debug)]
enum Operation {
    Api(Action),
    Command(Vec<Action>),
    Undo(prop::sample::Index),
}

fn operations() -> impl Strategy<Value = Vec<Operation>> {
    let path = || "[ab](/[ab]){0,2}";
    let action = || {
        prop_oneof![
            3 => (path(), "[xy]{0,2}").prop_map(|(path, text)| Action::Write(path, text)),
            1 => path().prop_map(Action::MakeFolder),
            2 => (path(), path()).prop_map(|(from, to)| Action::Move(from, to)),
            2 => path().prop_map(Action::Delete),
        ]
    };
    let operation = prop_oneof![
        3 => action().prop_map(Operation::Api),
        2 => prop::collection::vec(action(), 1..5).prop_map(Operation::Command),
        1 => any::<prop::sample::Index>().prop_map(Operation::Undo),
    ];
    prop::collection::vec(operation, 30)
}

impl Action {
    /// `None` if it is not possible.
    fn on(&self, model: &Model) -> Option<Model> {
        let mut next = model.clone();
        let within = |path: &str, top: &str| path == top || path.starts_with(&format!("{top}/"));
        let mut put = |path: &str, contents: Option<String>| {
            for (slash, _) in path.match_indices('/') {
                next.entry(path[..slash].into()).or_insert(None).is_none().then_some(())?;
            }
            let is_file = contents.is_some();
            next.insert(path.into(), contents)
                .is_none_or(|old| old.is_some() == is_file)
                .then_some(())
        };
        match self {
            Self::Write(path, text) => put(path, Some(text.clone()))?,
            Self::MakeFolder(path) => put(path, None)?,
            Self::Move(from, to) => {
                (model.contains_key(from) && !model.contains_key(to) && !within(to, from))
                    .then_some(())?;
                for (path, contents) in model.iter().filter(|(path, _)| within(path, from)) {
                    put(&path.replacen(from, to, 1), contents.clone())?;
                }
                next.retain(|path, _| !within(path, from));
            }
            Self::Delete(top) => {
                model.get(top)?;
                next.retain(|path, _| !within(path, top));
            }
        }
        Some(next)
    }

    async fn through_api(&self, chat: &Workspace) -> Result<Step, Status> {
        match self {
            Self::Write(path, text) => chat.write(path, text).await,
            Self::MakeFolder(path) => {
                Ok(chat.client().make_folder(chat.at(path)).await?.into_inner())
            }
            Self::Move(from, to) => {
                Ok(chat.client().r#move(chat.from_to(from, to)).await?.into_inner())
            }
            Self::Delete(path) => chat.delete(path).await,
        }
    }

    fn in_shell(&self) -> String {
        match self {
            Self::Write(path, text) => {
                format!("mkdir -p $(dirname {path}); printf '{text}' > {path}\n")
            }
            Self::MakeFolder(path) => format!("mkdir -p {path}\n"),
            Self::Move(from, to) => format!("mkdir -p $(dirname {to}); mv {from} {to}\n"),
            Self::Delete(path) => format!("rm -r {path}\n"),
        }
    }
}

fn file_changes(old: &Model, new: &Model) -> Vec<String> {
    let paths: std::collections::BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let change = |path: &String| match (
        old.get(path).cloned().flatten(),
        new.get(path).cloned().flatten(),
    ) {
        (old, new) if old == new => None,
        (None, _) => Some(format!("ADDED {path}")),
        (_, None) => Some(format!("DELETED {path}")),
        _ => Some(format!("MODIFIED {path}")),
    };
    paths.into_iter().filter_map(change).collect()
}

fn on_disk(top: &std::path::Path) -> Model {
    let (mut model, mut pending) = (Model::new(), vec![top.to_owned()]);
    while let Some(folder) = pending.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(top).unwrap().to_str().unwrap().to_owned();
            model.insert(name, std::fs::read_to_string(&path).ok());
            pending.extend(path.is_dir().then_some(path));
        }
    }
    model
}

#[tokio::test]
async fn random_writes_commands_and_undos_match_a_simple_model() {
    let site = Site::start().await;
    let mut runner = TestRunner::deterministic();
    for case in 0..20 {
        let chat = site.execd.workspace("alice", &format!("case-{case}"));
        // Checkpoint n is at index n - 1.
        let mut history = vec![Model::new()];
        for operation in operations().new_tree(&mut runner).unwrap().current() {
            let old = history.last().unwrap().clone();
            let (new, step) = match &operation {
                Operation::Api(action) => {
                    match (action.on(&old), action.through_api(&chat).await) {
                        (Some(new), Ok(step)) => (new, step),
                        (None, Err(status)) if status.code() != Code::Internal => continue,
                        mismatch => panic!("{action:?} on {old:?} gave {mismatch:?}"),
                    }
                }
                Operation::Command(actions) => {
                    let (mut new, mut script) = (old.clone(), String::new());
                    for action in actions {
                        if let Some(next) = action.on(&new) {
                            (new, script) = (next, script + &action.in_shell());
                        }
                    }
                    (new, chat.run(&script).await.step())
                }
                Operation::Undo(index) => {
                    let index = index.index(history.len());
                    (history[index].clone(), chat.restore(index as u64 + 1).await.unwrap())
                }
            };
            let context = format!("case {case}: {operation:?} on {old:?}");
            assert_eq!(step.before, history.len() as u64, "{context}");
            history.extend((new != old).then(|| new.clone()));
            assert_eq!(
                (step.after, changes(&step)),
                (history.len() as u64, file_changes(&old, &new)),
                "{context}"
            );
            assert_eq!(
                on_disk(&site.state(&format!("workspaces/case-{case}/files"))),
                new,
                "{context}"
            );
            assert!(chat.paths().await.iter().eq(new.keys()), "{context}");
        }
    }
    // More than execd keeps in memory, so this one is read back from its log.
    let first = site.execd.workspace("alice", "case-0");
    assert!(first.paths().await.iter().eq(on_disk(&site.state("workspaces/case-0/files")).keys()));
}
