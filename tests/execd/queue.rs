//! Who runs when.

use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Empty, Ending, KillRequest};
use tonic::Code;

use super::{Site, assert_refused, assert_says};

#[tokio::test]
async fn each_user_runs_one_command_and_the_site_three() {
    let site = Site::start().await;
    let workspace = |user, id| site.execd.workspace(user, id);
    let alice = workspace("alice", "a1").hold("").await;
    let mut alice_again = workspace("alice", "a2").start("echo again").await;
    assert_eq!(alice_again.next().await.unwrap(), Part::Queued(1));
    let (bob, _carol) =
        (workspace("bob", "b").hold("").await, workspace("carol", "c").hold("").await);

    // Dave came later, but has not had a turn.
    let mut dave = workspace("dave", "d").start("echo dave").await;
    assert_eq!(dave.next().await.unwrap(), Part::Queued(1));
    assert_eq!(alice_again.next().await.unwrap(), Part::Queued(2));
    let status = site.execd.daemon().status(Empty {}).await.unwrap().into_inner();
    assert_eq!((status.running, status.queued, status.slots), (3, 2, 3));

    bob.cancel().await;
    assert_eq!(dave.finish().await.unwrap().stdout, "dave\n");
    assert_eq!(alice_again.next().await.unwrap(), Part::Queued(1));
    alice.cancel().await;
    assert_eq!(alice_again.finish().await.unwrap().stdout, "again\n");
}

#[tokio::test]
async fn a_full_queue_refuses_and_a_waiting_command_can_be_withdrawn() {
    let site = Site::with("[queue]\nslots = 1\nwaiting = 2\nwaiting_per_user = 1").await;
    let [alice, bob, carol] =
        ["alice", "bob", "carol"].map(|user| site.execd.workspace(user, user));
    let running = alice.hold("").await;
    let mut first = alice.start("touch ran").await;
    first.next().await.unwrap();
    assert_refused(
        alice.try_run(alice.command("")).await,
        Code::ResourceExhausted,
        "You already have",
    );
    let mut second = bob.start("touch ran").await;
    second.next().await.unwrap();
    assert_refused(
        carol.try_run(carol.command("")).await,
        Code::ResourceExhausted,
        "already waiting",
    );

    assert_eq!(first.cancel().await.ending(), Ending::Cancelled);
    let run = site.operator().list_runs(Empty {}).await.unwrap().get_ref().runs[1].run;
    site.operator().kill(KillRequest { run }).await.unwrap();
    assert_eq!(second.finish().await.unwrap().ending(), Ending::KilledByOperator);
    running.cancel().await;
    assert_eq!(alice.output("ls").await + &bob.output("ls").await, "");
}

#[tokio::test]
async fn a_pause_refuses_waiting_and_new_commands_and_outlasts_a_restart() {
    let mut site = Site::start().await;
    let chat = site.chat();
    let running = chat.hold("").await;
    let mut waiting = chat.start("touch ran").await;
    waiting.next().await.unwrap();
    assert_says(&site.ctl(&["pause"]).await.ok(), "Paused");
    assert_refused(waiting.finish().await, Code::FailedPrecondition, "paused");
    assert_eq!(running.cancel().await.ending(), Ending::Cancelled);

    site.restart().await;
    assert_refused(
        chat.try_run(chat.command("")).await,
        Code::FailedPrecondition,
        "bulkheadctl resume",
    );
    assert_says(&site.ctl(&["status"]).await.ok(), "State: paused");
    chat.write("files", "still work").await.unwrap();
    site.ctl(&["resume"]).await.ok();
    site.restart().await;
    assert_eq!(chat.output("ls").await, "files\n");
}
