//! Who runs when.

use bulkhead_proto::wire::job::Kind;
use bulkhead_proto::wire::queued::Reason;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::run_request::Part::Waiting;
use bulkhead_proto::wire::{Empty, Ending, Helper, KillRequest, Queued, WaitsRequest};
use bulkhead_tests::eventually;
use bulkhead_tests::execd::Workspace;
use tonic::Code;

use super::{Site, assert_refused, assert_says};

fn queued(place: u32, reason: Reason) -> Part {
    Part::Queued(Queued { place, reason: reason.into() })
}

#[tokio::test]
async fn each_user_runs_one_command_and_the_site_three() {
    let site = Site::start().await;
    let workspace = |user, id| site.execd.workspace(user, id);
    let alice = workspace("alice", "a1").hold("").await;
    let mut alice_again = workspace("alice", "a2").start("echo again").await;
    assert_eq!(alice_again.next().await.unwrap(), queued(1, Reason::User));
    let (bob, _carol) =
        (workspace("bob", "b").hold("").await, workspace("carol", "c").hold("").await);

    // Dave came later, but has not had a turn.
    let mut dave = workspace("dave", "d").start("echo dave").await;
    assert_eq!(dave.next().await.unwrap(), queued(1, Reason::Site));
    assert_eq!(alice_again.next().await.unwrap(), queued(2, Reason::User));
    let status = site.execd.daemon().status(Empty {}).await.unwrap().into_inner();
    assert_eq!((status.running, status.queued, status.slots), (3, 2, 3));

    bob.cancel().await;
    assert_eq!(dave.finish().await.unwrap().stdout, "dave\n");
    assert_eq!(alice_again.next().await.unwrap(), queued(1, Reason::User));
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

#[tokio::test]
async fn helpers_and_background_processes_neither_take_nor_wait_for_a_commands_slot() {
    let site = Site::with("queue = { slots = 1, helpers = 2, helpers_per_user = 1 }").await;
    let [alice, bob, carol] =
        ["alice", "bob", "carol"].map(|user| site.execd.workspace(user, user));
    let _computer = alice.computer().await;
    let (_, _left_running) = alice.process("sleep 999 &").await;
    let _command = site.execd.workspace("alice", "other").hold("").await;
    let _background = alice.background("echo up; sleep 999").await;

    let helper = async |user: &Workspace, script| {
        user.send(user.job(Kind::Helper(Helper::default()), script)).await.unwrap()
    };
    let mut first = helper(&alice, "echo up; sleep 999").await;
    first.until_printed("up").await;
    let mut second = helper(&alice, "true").await;
    assert_eq!(second.next().await.unwrap(), queued(1, Reason::User));
    let mut bobs = helper(&bob, "echo up; sleep 999").await;
    bobs.until_printed("up").await;
    let mut carols = helper(&carol, "true").await;
    assert_eq!(carols.next().await.unwrap(), queued(1, Reason::Site));

    let waits = async |user: &str| {
        let request = WaitsRequest { user: user.into() };
        let waits = site.execd.daemon().list_waits(request).await.unwrap().into_inner();
        (waits.commands_in, waits.helper.map(Part::Queued))
    };
    assert_eq!(waits("alice").await, (vec!["other".into()], Some(queued(2, Reason::User))));
    assert_eq!(waits("bob").await, (vec![], None));
    assert_eq!(waits("carol").await, (vec![], Some(queued(1, Reason::Site))));
}

#[tokio::test]
async fn the_operator_sets_commands_per_user_and_one_workspace_still_takes_turns() {
    let site = Site::with("queue.slots_per_user = 2").await;
    let first = site.chat().hold("").await;
    site.execd.workspace("alice", "other").output("true").await;
    let mut second = site.chat().start("echo second").await;
    assert_eq!(second.next().await.unwrap(), queued(1, Reason::Workspace));
    first.cancel().await;
    assert_eq!(second.finish().await.unwrap().stdout, "second\n");
}

#[tokio::test]
async fn a_command_gives_up_its_slot_only_while_it_waits_for_a_person() {
    let site = Site::with("queue.slots = 1").await;
    let [alice, bob, carol] =
        ["alice", "bob", "carol"].map(|user| site.execd.workspace(user, user));
    let asking = alice.hold("").await;
    asking.send(Waiting(true)).await;
    let meanwhile = bob.hold("").await;
    asking.send(Waiting(false)).await;
    eventually("both to count", async || {
        (site.execd.daemon().status(Empty {}).await.unwrap().get_ref().running == 2).then_some(())
    })
    .await;
    meanwhile.cancel().await;
    let mut next = carol.start("echo next").await;
    assert_eq!(next.next().await.unwrap(), queued(1, Reason::Site));
    asking.cancel().await;
    assert_eq!(next.finish().await.unwrap().stdout, "next\n");
}
