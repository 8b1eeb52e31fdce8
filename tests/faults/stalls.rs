//! Peers that stop talking or listening, while someone else goes on working.

use std::time::Duration;

use bulkhead_tests::{
    Client, Daemon, MODEL, Outsider, Site, assert_has, at_length, eventually, within,
};
use nix::sys::signal::{Signal, kill};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use super::{assert_sound, assert_works, command, do_as_told, order};

/// Just over the two minutes that the panel waits for a provider, or for a client to read.
const OUTWAITED: Duration = Duration::from_secs(125);

/// Sends the head of a request, on a connection that takes in little unless it is read.
pub async fn open_request(site: &Site, person: &Client, line: &str, more: &str) -> TcpStream {
    let (url, (method, path)) = (site.instance.url(), line.split_once(' ').unwrap());
    let (host, cookie) = (url.trim_start_matches("http://"), person.cookie());
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket.connect(host.parse().unwrap()).await.unwrap();
    let head = format!(
        "{method} /api/v1{path} HTTP/1.1\r\nHost: {host}\r\nCookie: {cookie}\r\n{more}\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

pub async fn status(stream: &mut (impl AsyncReadExt + Unpin)) -> u16 {
    let mut start = [0; 12];
    within("a status line", stream.read_exact(&mut start)).await.unwrap();
    String::from_utf8_lossy(&start[9..]).parse().unwrap()
}

async fn two_users() -> (Site, Client) {
    let site = Site::with_commands().await;
    site.fake.improvise(do_as_told);
    let other = site.admin.add_user("other").await;
    (site, other)
}

#[tokio::test]
async fn a_stalled_provider_and_a_hung_mcp_server_hold_up_only_their_own_turns() {
    let (site, other) = two_users().await;
    let (admin, outsider) = (&site.admin, Outsider::start("Noted").await);
    let server = outsider.add_as_server(admin, "notes", "/mcp").await;
    let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [server] });
    let call = async |person: &Client, tool| {
        let chat = person.post("/chats", new.clone()).await.id();
        let mut events = person.begin(&chat, &order(tool, json!({}))).await;
        person.answer(&events.wait_for("approval").await.data, "once").await.ok();
        events.wait_for("tool_started").await;
        (chat, events)
    };

    site.set_model(&site.fake_id, json!({ "max_silence_seconds": 120 })).await;
    let (hung_chat, mut hung) = call(admin, "notes__hang").await;
    let stalled_chat = admin.new_chat().await;
    let mut stalled = admin.begin(&stalled_chat, "Stall").await;
    stalled.wait_for("text").await;
    assert_works(&other).await;
    let (_, mut noted) = call(&other, "notes__note").await;
    assert_eq!(noted.wait_for("tool_result").await.data["output"], "Noted");

    if at_length(false, true) {
        tokio::time::sleep(OUTWAITED).await;
        assert_has(&stalled.finish().await.data["error"], "120 seconds");
        assert_has(&hung.wait_for("tool_result").await.data["output"], "did not answer");
    } else {
        for (chat, events) in [(&stalled_chat, &mut stalled), (&hung_chat, &mut hung)] {
            admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
            assert_eq!(events.finish().await.data["status"], "stopped");
        }
    }
    assert_eq!(admin.open(&stalled_chat).await["messages"][1]["parts"][0]["text"], "Half");
    site.fake.wait_until_idle().await;
    let (_, mut noted) = call(admin, "notes__note").await;
    assert_eq!(noted.wait_for("tool_result").await.data["output"], "Noted");
}

#[tokio::test]
async fn a_client_that_never_reads_uses_up_only_its_own_share() {
    let (site, other) = two_users().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    admin.turn(&chat, &command("head -c 20M /dev/zero > big; touch small")).await;
    let mut unread = Vec::new();
    for path in ["events", "files/big"] {
        for _ in 0..140 {
            let mut stream =
                open_request(&site, admin, &format!("GET /chats/{chat}/{path}"), "").await;
            status(&mut stream).await;
            unread.push(stream);
        }
    }
    let small = format!("/chats/{chat}/files/small");
    assert_has(&admin.get(&small).await.body["detail"], "of your transfers are under way");
    assert_works(&other).await;
    assert_eq!(admin.turn(&chat, &command("yes | head -c 100K")).await.text(), "Done.");

    if at_length(false, true) {
        tokio::time::sleep(OUTWAITED).await;
    } else {
        unread.clear();
    }
    eventually("room again", async || (admin.get(&small).await.status == 200).then_some(())).await;
    assert_sound(&site.instance).await;
}

#[tokio::test]
async fn unfinished_requests_hold_only_their_users_share_of_memory_and_a_strangers_little() {
    let (site, other) = two_users().await;
    let (admin, mut unfinished) = (&site.admin, Vec::new());
    let chat = admin.new_chat().await;
    admin.upload(&chat, "a", "x".repeat(100_000)).await;
    let text = format!("/chats/{chat}/text/a");
    let answers = async |code: u16| (admin.get(&text).await.status == code).then_some(());
    let begin = async |bytes| {
        let length = "Content-Length: 4194304\r\n";
        let mut stream = open_request(&site, admin, "POST /chats", length).await;
        stream.write_all(&vec![b' '; bytes]).await.unwrap();
        stream
    };
    for _ in 0..32 {
        unfinished.push(begin(4_150_000).await);
    }
    // The rest goes in parts that are smaller than the answer, so that one of them leaves too little.
    while answers(429).await.is_none() {
        assert!(unfinished.len() < 200);
        unfinished.push(begin(40_000).await);
    }
    assert_works(&other).await;
    unfinished.clear();
    eventually("room again", async || answers(200).await).await;

    let login = json!({ "username": "a", "password": "x".repeat(17 << 10) });
    assert_eq!(other.post("/login", login).await.status, 413);
}

#[tokio::test]
async fn an_upload_that_comes_a_byte_at_a_time_breaks_no_one_elses_command() {
    const BYTES: usize = 100_000;
    let (site, other) = two_users().await;
    let (admin, chat, others) = (&site.admin, site.admin.new_chat().await, other.new_chat().await);
    let mut running = other.begin(&others, &command("echo up; sleep 999")).await;
    running.wait_for("tool_output").await;

    let put = format!("PUT /chats/{chat}/files/a");
    let mut upload = open_request(&site, admin, &put, "Transfer-Encoding: chunked\r\n").await;
    upload.write_all(("1\r\nx\r\n".repeat(BYTES) + "0\r\n\r\n").as_bytes()).await.unwrap();
    assert_eq!(status(&mut upload).await, 200);
    assert_eq!(admin.file(&chat, "a").await, Some("x".repeat(BYTES)));

    other.post(&format!("/chats/{others}/stop"), json!({})).await.ok();
    let output = running.wait_for("tool_result").await.data["output"].take();
    assert!(output.to_string().contains("cancelled") || output.to_string().contains("time limit"));
}

#[tokio::test]
async fn while_execd_hangs_stop_ends_a_turn_the_rest_fail_with_the_cause_and_computers_live_on() {
    let (site, other) = two_users().await;
    let (admin, [chat, idle]) =
        (&site.admin, [site.admin.new_chat().await, site.admin.new_chat().await]);
    admin.turn(&idle, &command("sleep 999 &")).await;
    let mut stopped = admin.begin(&chat, &command("echo up; sleep 999")).await;
    stopped.wait_for("tool_output").await;
    let mut left = other.begin(&other.new_chat().await, &command("echo up; sleep 999")).await;
    left.wait_for("tool_output").await;

    let execd = site.instance.pid(Daemon::Execd).await;
    kill(execd, Signal::SIGSTOP).unwrap();
    admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    assert_eq!(stopped.finish().await.data["status"], "stopped");
    assert!(!site.instance.log().contains("execd has stopped answering"), "Stop waited for that");
    for path in [format!("/chats/{idle}/files"), "/admin/sandbox".into()] {
        let answer = admin.get(&path).await.text();
        assert!(answer.contains("not answering"), "{answer}");
    }
    assert_has(&left.wait_for("tool_result").await.data["output"], "outcome is unknown");
    admin.delete(&format!("/chats/{chat}")).await.ok();

    kill(execd, Signal::SIGCONT).unwrap();
    let computer = async || {
        Some(admin.get(&format!("/chats/{idle}/computer")).await).filter(|it| it.status == 200)
    };
    assert_eq!(
        eventually("execd to answer", computer).await.body["processes"][0]["kind"],
        "command"
    );
    assert_works(&other).await;
}

#[tokio::test]
async fn a_command_that_ended_in_time_while_execd_was_held_up_has_not_timed_out() {
    let (site, _) = two_users().await;
    let call = json!({ "command": "echo up; sleep 1", "timeout_seconds": 3 });
    let chat = site.admin.new_chat().await;
    let mut events = site.admin.begin(&chat, &order("run_command", call)).await;
    events.wait_for("tool_output").await;
    let execd = site.instance.pid(Daemon::Execd).await;
    kill(execd, Signal::SIGSTOP).unwrap();
    tokio::time::sleep(Duration::from_millis(3100)).await;
    kill(execd, Signal::SIGCONT).unwrap();
    assert_eq!(events.wait_for("tool_result").await.data["command"]["ending"], "exited");
}
