//! A chat's computer, as the model and the person use it.

use bulkhead_tests::footprint::processes_named;
use bulkhead_tests::{Asker, Client, Options, Site, assert_has, eventually};
use serde_json::{Value, json};

async fn run(site: &Site, chat: &str, command: &str) -> Value {
    site.call(chat, "run_command", json!({ "command": command })).await
}

async fn start(site: &Site, chat: &str, command: &str) -> Value {
    site.call(chat, "run_command", json!({ "command": command, "run_in_background": true })).await
}

async fn computer(client: &Client, chat: &str) -> Value {
    client.get(&format!("/chats/{chat}/computer")).await.ok()
}

async fn until_ended(client: &Client, chat: &str) {
    let has_ended = async || (computer(client, chat).await["running"] == false).then_some(());
    eventually("the computer to end", has_ended).await;
}

#[tokio::test]
async fn the_folder_variables_and_tmp_last_and_the_model_is_told_of_a_new_computer() {
    let site = Site::with_commands().await;
    let (chat, other) = (site.admin.new_chat().await, site.admin.new_chat().await);
    let look = "echo $PWD \"$NAME\" $SHLVL $(cat /tmp/a 2>/dev/null)";
    let first = run(
        &site,
        &chat,
        "set -eux; mkdir -p 'a b/c'; cd 'a b'; export NAME=$'x\\ny'; echo t > /tmp/a; exit 3",
    )
    .await;
    assert_eq!(first["command"]["status"], 3);
    assert!(!first["output"].as_str().unwrap().contains("declare"), "{first}");
    assert_eq!(run(&site, &chat, look).await["output"], "/workspace/a b x\ny 1 t\n");
    assert_eq!(run(&site, &other, look).await["output"], "/workspace  1\n");

    let foreign =
        json!({ "cmd": "pwd", "workdir": "a b/c", "timeout": 120_000, "description": "Look" });
    assert_eq!(site.call(&chat, "run_command", foreign).await["output"], "/workspace/a b/c\n");
    assert_has(&run(&site, &chat, "pwd; rm -r \"$PWD\"").await["output"], "/workspace/a b\n");
    assert_has(
        &run(&site, &chat, "pwd").await["output"],
        "[stderr]\n[The working folder is gone, so this did not run.",
    );
    assert_eq!(run(&site, &chat, "echo $PWD").await["output"], "/workspace\n");

    run(&site, &chat, "mkdir build; cd build").await;
    assert_eq!(site.admin.delete(&format!("/chats/{chat}/computer")).await.status, 204);
    let anew = run(&site, &chat, look).await;
    assert_has(
        &anew["output"],
        "/workspace/build  1\n[This is a new computer; the last one was ended by the user.",
    );
    assert_eq!(run(&site, &chat, look).await["output"], "/workspace/build  1\n");
}

#[tokio::test]
async fn tabs_hear_of_what_a_computer_left_when_it_ended() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    start(&site, &chat, "while :; do echo more >> log; sleep 0.01; done").await;
    let mut events = site.admin.events(&chat).await;
    site.admin.delete(&format!("/chats/{chat}/packages")).await.ok();
    let told = events.wait_for("files").await.data;
    assert_eq!(told["checkpoint"], site.admin.open(&chat).await["checkpoint"]);
}

#[tokio::test]
async fn a_background_command_has_output_input_and_a_stop() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    let started =
        start(&site, &chat, "echo ready; while read line; do echo got $line | tee -a log; done")
            .await;
    let id = &started["process"];
    assert_eq!(started["output"], format!("ready\n[Process {id} is running in the background.]"));
    let send = async |chars: &str| {
        site.call(&chat, "write_stdin", json!({ "process": id, "chars": chars })).await
    };
    assert_has(&send("one\n").await["output"], "got one\n[Process");
    assert_has(&site.call(&chat, "workspace_list", json!({})).await["output"], "\"log\"");
    assert_eq!(send("two\n\u{4}").await["output"], format!("got two\n[Process {id} has ended.]"));
    let history = site.admin.get(&format!("/chats/{chat}/workspace/history")).await.ok();
    assert_eq!(
        (&history["items"][0]["cause"], &history["items"][0]["by_model"]),
        (&json!("background"), &json!(true))
    );

    let failed = start(&site, &chat, "no-such-program").await;
    assert_eq!((&failed["ok"], &failed["command"]["status"]), (&json!(false), &json!(127)));

    let left = run(&site, &chat, "(echo serving; exec python -m http.server 8123) &").await;
    let id = &left["process"];
    assert_has(&left["output"], &format!("in the background as process {id}"));
    let listening =
        async || Some(computer(&site.admin, &chat).await).filter(|it| it["ports"] == json!([8123]));
    let shown = eventually("the port", listening).await;
    assert_eq!(
        (&shown["processes"][0]["id"], &shown["memory_limit_bytes"]),
        (id, &json!(512 << 20))
    );
    assert!(shown["processes"][0]["memory_bytes"].as_u64() > Some(1 << 20), "{shown}");
    let fetch = "python -c 'import urllib.request as r; print(r.urlopen(\"http://localhost:8123/log\").read())'";
    assert_has(&run(&site, &chat, fetch).await["output"], "got two");
    let path = format!("/chats/{chat}/computer/processes/{id}");
    assert_has(&site.admin.get(&path).await.ok()["output"], "GET /log");
    assert_eq!(site.admin.delete(&path).await.status, 204);
    assert_has(&run(&site, &chat, "true").await["output"], "is gone (stopped by the user)");

    let id = start(&site, &chat, "yes").await["process"].clone();
    let stopped = site.call(&chat, "stop_process", json!({ "process": id.to_string() })).await;
    assert_eq!(stopped["ok"], true);
    assert_eq!(computer(&site.admin, &chat).await["processes"], json!([]));
    assert_has(
        &site.call(&chat, "stop_process", json!({ "process": 9999 })).await["output"],
        "Running now: nothing",
    );
}

#[tokio::test]
async fn input_and_python_ask_as_commands_do_and_reading_or_stopping_does_not() {
    let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        let call = async |tool, arguments, decision| {
            asker.call(&site, &chat, tool, arguments, decision).await
        };
        let shell = json!({ "command": "echo ready; exec bash", "run_in_background": true });
        let id = call("run_command", shell, "once").await.result["process"].clone();
        let input =
            call("write_stdin", json!({ "process": id, "chars": "touch typed\n" }), "deny").await;
        let python = call("run_python", json!({ "code": "open('typed', 'w')" }), "deny").await;
        assert!(input.approval.is_some() && python.approval.is_some(), "{asker:?}");
        let poll = call("write_stdin", json!({ "process": id, "wait_seconds": 0 }), "deny").await;
        let stop = call("stop_process", json!({ "process": id }), "deny").await;
        assert!(poll.approval.is_none() && stop.approval.is_none() && stop.result["ok"] == true);
        assert_eq!(site.admin.file(&chat, "typed").await, None);
    }
}

#[tokio::test]
async fn under_always_ask_nothing_outlives_its_command() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    let leave = format!("(exec -a left-in-{chat} sleep 999) & echo kept > /tmp/a; sleep 0.1");
    for (for_the_site, path) in [(true, "/admin/settings"), (false, "/me/preferences")] {
        run(&site, &chat, &leave).await;
        let switch = |on| match for_the_site {
            true => json!({ "commands": { "always_ask": on } }),
            false => json!({ "ask_every_time": on }),
        };
        site.admin.patch(path, switch(true)).await.ok();
        until_ended(&site.admin, &chat).await;

        let call = async |tool, arguments| {
            Asker::Main.call(&site, &chat, tool, arguments, "once").await.result
        };
        call("run_command", json!({ "command": leave })).await;
        assert_eq!(processes_named(&format!("left-in-{chat}")), 0);
        assert_eq!(
            call("run_command", json!({ "command": "ls /tmp" })).await["output"],
            "[no output]"
        );
        assert_eq!(call("run_python", json!({ "code": "x = 6; x * 7" })).await["output"], "42\n");
        assert_has(&call("run_python", json!({ "code": "x" })).await["output"], "NameError");
        let background =
            call("run_command", json!({ "command": "true", "run_in_background": true })).await;
        assert_has(&background["output"], "Nothing outlives its command");
        assert!(
            !site.fake.requests().last().unwrap().body["tools"].to_string().contains("write_stdin")
        );
        site.admin.patch(path, switch(false)).await.ok();
    }
}

#[tokio::test]
async fn a_computer_ends_with_its_chat_its_account_its_access_and_when_idle() {
    let site = Site::with_commands().await;
    let alice = site.admin.add_user("alice").await;
    let busy_chat = async |client: &Client| {
        let chat = client.new_chat().await;
        let command = format!("echo up; exec -a left-in-{chat} sleep 999");
        site.script_call("run_command", json!({ "command": command, "run_in_background": true }));
        client.turn(&chat, "Go").await;
        assert_eq!(processes_named(&format!("left-in-{chat}")), 1);
        chat
    };
    let is_gone = |chat: &str| processes_named(&format!("left-in-{chat}")) == 0;

    let chat = busy_chat(&alice).await;
    alice.delete(&format!("/chats/{chat}")).await.ok();
    assert!(is_gone(&chat));

    let (chat, id) = (busy_chat(&alice).await, alice.get("/me").await.id());
    site.admin.patch(&format!("/admin/users/{id}"), json!({ "active": false })).await.ok();
    assert!(is_gone(&chat));

    let never = json!({ "commands": { "idle_seconds": 0 } });
    assert_eq!(site.admin.patch("/admin/settings", never).await.body["code"], "idle_too_short");
    for (change, told) in [
        (json!({ "enabled": false }), "had other limits"),
        (json!({ "idle_seconds": 1 }), "was idle"),
    ] {
        let chat = busy_chat(&site.admin).await;
        site.admin.change_settings(json!({ "commands": change })).await;
        eventually("the process to end", async || is_gone(&chat).then_some(())).await;
        site.admin
            .change_settings(json!({ "commands": { "enabled": true, "idle_seconds": 900 } }))
            .await;
        assert_has(&run(&site, &chat, "true").await["output"], told);
    }
}

#[tokio::test]
async fn a_new_computer_takes_the_place_of_an_idle_one_and_a_site_can_do_without() {
    let with = async |toml: &str| {
        let site =
            Site::start_with(Options { execd_toml: Some(toml.into()), ..Options::default() }).await;
        site.admin
            .change_settings(json!({ "commands": { "enabled": true, "confirm": false } }))
            .await;
        site
    };
    let (site, without) =
        tokio::join!(with("computers.running_per_user = 2"), with("computers.running = 0"));
    let chats =
        [site.admin.new_chat().await, site.admin.new_chat().await, site.admin.new_chat().await];
    start(&site, &chats[0], "echo up; sleep 999").await;
    for chat in &chats[1..] {
        assert_eq!(run(&site, chat, "true").await["output"], "[no output]");
    }
    assert_eq!(computer(&site.admin, &chats[0]).await["running"], true);
    assert_has(&run(&site, &chats[1], "true").await["output"], "had to make room");

    let chat = without.admin.new_chat().await;
    assert_has(&run(&without, &chat, "echo ran").await["output"], "ran\n");
    let is_told = async || {
        run(&without, &chat, "true").await;
        without.fake.requests().last()?.body["tools"]
            .to_string()
            .contains("a new sandbox")
            .then_some(())
    };
    eventually("the tool to say that nothing lasts", is_told).await;
}

#[tokio::test]
async fn the_model_is_told_the_truth_in_under_7_kb() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    site.admin
        .change_settings(json!({ "commands": { "max_seconds": 2, "limits": { "seconds": 1 } } }))
        .await;
    let sleep = async |seconds: Value| {
        site.call(&chat, "run_command", json!({ "command": "sleep 9", "timeout_seconds": seconds }))
            .await
    };
    assert_has(
        &sleep(Value::Null).await["output"],
        "limit of 1 s. Do less at a time, or set timeout_seconds (up to 2)",
    );
    assert_has(&sleep(json!(400)).await["output"], "limit of 2 s. Do less at a time, or use");

    site.admin
        .change_settings(json!({ "commands": { "max_seconds": null, "limits": null } }))
        .await;
    let commit = "git init -q; git commit -q --allow-empty -m first; git log --format='%an, %cn'";
    assert_has(&run(&site, &chat, commit).await["output"], "admin, admin\n");
    let own =
        "git config user.name Ann; git commit -q --allow-empty -m next; git log -1 --format=%an";
    assert_has(&run(&site, &chat, own).await["output"], "Ann\n");
    let request = site.fake.requests().pop().unwrap().body;
    let (system, tools) = (&request["messages"][0]["content"], json!(request["tools"].to_string()));
    assert_has(system, &format!("Today is {}", jiff::Timestamp::now().strftime("%Y-%m-%d")));
    assert_has(system, "CDN");
    for fact in ["60 s (ask for up to 600), 512 MiB", "Has python3", "git", "matplotlib"] {
        assert_has(&tools, fact);
    }
    let bytes = system.as_str().unwrap().len() + tools.as_str().unwrap().len();
    assert!(bytes < 7000, "{bytes}");
}
