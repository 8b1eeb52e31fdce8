//! What a caller with the panel's uid cannot get, whatever it sends.

use bulkhead_proto::wire::Command;
use bulkhead_proto::wire::daemon_client::DaemonClient;
use bulkhead_proto::wire::operator_client::OperatorClient;
use bulkhead_proto::wire::{Empty, Job, KillRequest, PauseRequest, ReadRequest};
use bulkhead_tests::{account, connect_as};
use tonic::Code;
use tonic::transport::Endpoint;

use super::{Site, assert_refused};

#[tokio::test]
async fn the_panel_can_make_no_operator_call() {
    let site = Site::start().await;
    site.ctl(&["pause"]).await.ok();
    let by_its_own_socket = site.execd.0.clone();
    let by_the_other = connect_as(account("bulkhead"), &site.instance.operator_socket()).await;
    for connection in [by_its_own_socket, by_the_other] {
        let mut operator = OperatorClient::new(connection);
        operator.set_paused(PauseRequest { paused: false }).await.unwrap_err();
        operator.list_runs(Empty {}).await.unwrap_err();
        assert_ne!(operator.kill(KillRequest { run: 1 }).await.unwrap_err().code(), Code::NotFound);
    }
    assert!(site.execd.daemon().status(Empty {}).await.unwrap().get_ref().paused);
}

#[tokio::test]
async fn no_id_or_path_leaves_its_folder() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("a", "").await.unwrap();
    site.execd.publish("s", &[]).await.unwrap();
    let invalid =
        |result: Result<(), _>| assert_refused(result, Code::InvalidArgument, "is not valid");
    for bad in ["..", "../summary", "a/../../summary", site.state("lock").to_str().unwrap(), "a\0"]
    {
        invalid(chat.read(bad).await.map(drop));
        invalid(chat.write(bad, "").await.map(drop));
        invalid(chat.delete(bad).await.map(drop));
        invalid(chat.client().read_folder(chat.at(bad)).await.map(drop));
        invalid(chat.client().r#move(chat.from_to("a", bad)).await.map(drop));
        invalid(chat.client().erase(site.execd.workspace("alice", bad).target).await.map(drop));
        invalid(site.execd.workspace("alice", bad).read("a").await.map(drop));
        invalid(site.execd.publish(bad, &[]).await);
        invalid(site.execd.publish("s", &[(bad, "")]).await);
        let project = Command { project: bad.into(), ..Command::default() };
        invalid(chat.try_run(chat.command_with(project, "")).await.map(drop));
        for (name, bundle) in [(bad, "s"), ("s", bad)] {
            let skills = [(name.into(), bundle.into())].into();
            let skills = Command { skills, ..Command::default() };
            invalid(chat.try_run(chat.command_with(skills, "")).await.map(drop));
        }
    }
}

#[tokio::test]
async fn an_argument_is_never_a_flag_of_bubblewrap() {
    let site = Site::start().await;
    let chat = site.chat();
    let ran =
        chat.try_run(Job { argv: vec!["--version".into()], ..chat.command("") }).await.unwrap();
    assert_eq!(ran.stderr, "--version: command not found\n");
}

#[tokio::test]
async fn a_caller_of_another_protocol_version_is_told_to_upgrade() {
    let site = Site::start().await;
    let address = format!("unix:{}", site.instance.operator_socket().display());
    let mut unstamped = DaemonClient::new(Endpoint::from_shared(address).unwrap().connect_lazy());
    assert_refused(unstamped.status(Empty {}).await, Code::FailedPrecondition, "same version");
    let mut newer = tonic::Request::new(Empty {});
    newer.metadata_mut().insert(bulkhead_proto::PROTOCOL_HEADER, "999".parse().unwrap());
    assert_refused(unstamped.status(newer).await, Code::FailedPrecondition, "same version");
}

#[tokio::test]
async fn stalled_downloads_are_bounded_and_hold_up_nothing_else() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("big", vec![1; 8 * super::MIB]).await.unwrap();
    let request = ReadRequest { target: chat.target(), path: "big".into(), ..Default::default() };
    let mut stalled = Vec::new();
    while let Ok(download) = chat.client().read(request.clone()).await {
        stalled.push(download);
        assert!(stalled.len() <= 256);
    }
    assert_refused(chat.read("big").await, Code::ResourceExhausted, "of your transfers");
    let bob = site.execd.workspace("bob", "chat");
    while let Ok(download) =
        bob.client().read(ReadRequest { target: bob.target(), ..request.clone() }).await
    {
        stalled.push(download);
    }
    assert_eq!(stalled.len(), 256);
    let third = site.execd.workspace("carol", "chat").read("big").await;
    assert_refused(third, Code::ResourceExhausted, "Too many transfers");
    assert_eq!(chat.output("ls").await, "big\n");
    drop(stalled);
    bulkhead_tests::eventually("room for a transfer", async || chat.write("small", "").await.ok())
        .await;
}
