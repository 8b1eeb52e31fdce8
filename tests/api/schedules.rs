//! Scheduled tasks. The arithmetic of their times is tested beside it, in the panel.

use bulkhead_tests::{Client, Daemon, Reply, Site, assert_has, eventually};
use serde_json::{Value, json};

const DAY_MS: i64 = 86_400_000;

/// Its next time is half a day away.
pub fn daily() -> Value {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let time = format!("{:02}:00", (now / 3600 + 12) % 24);
    json!({
        "title": "Report",
        "prompt": "Count the zebras",
        "options": { "model": "fake/fake-model" },
        "timing": { "on": { "weekdays": [1, 2, 3, 4, 5, 6, 7] }, "time": time, "time_zone": "UTC" },
    })
}

fn database(site: &Site) -> rusqlite::Connection {
    rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap()
}

/// As if the site had been down for a week. Returns once every task has been dealt with.
async fn miss_a_week(site: &mut Site) {
    let back = "UPDATE schedules SET next_at = next_at - ? RETURNING next_at + ?1";
    let next_at: i64 = database(site).query_row(back, [7 * DAY_MS], |row| row.get(0)).unwrap();
    site.instance.restart().await;
    let late = "SELECT count(*) FROM schedules WHERE next_at != ?";
    let is_done =
        || database(site).query_row(late, [next_at], |row| row.get::<_, i64>(0)).unwrap() == 0;
    eventually("the tasks to move on", async || is_done().then_some(())).await;
}

async fn first(user: &Client) -> Value {
    user.get("/schedules").await.ok()["items"][0].take()
}

async fn chats(user: &Client) -> usize {
    user.get("/chats").await.ok()["items"].as_array().unwrap().len()
}

#[tokio::test]
async fn missed_times_make_one_run_that_waits_at_the_gate_and_none_piles_up_behind_it() {
    let mut site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    let alice = site.admin.add_user("alice").await;
    let id = alice.post("/schedules", daily()).await.id();
    site.script_call("run_command", json!({ "command": "echo 3 > zebras" }));
    miss_a_week(&mut site).await;
    let chat = first(&alice).await["chat"].as_str().unwrap().to_owned();
    let asked = async || alice.open(&chat).await["approvals"].get(0).cloned();
    let approval = eventually("the question", asked).await;
    assert_has(&alice.open(&chat).await["title"], "Report · 20");

    site.instance.crash(Daemon::Panel).await;
    miss_a_week(&mut site).await;
    assert_has(&first(&alice).await["problem"], "has not ended");
    assert_eq!(alice.post(&format!("/schedules/{id}/run"), json!({})).await.status, 409);
    assert_eq!((chats(&alice).await, site.fake.requests().len()), (1, 1));

    let mut events = alice.events(&chat).await;
    alice.answer(&approval, "chat").await.ok();
    assert_eq!(events.finish().await.data["status"], "completed");
    assert_eq!(alice.file(&chat, "zebras").await.unwrap(), "3\n");

    // The next run does not wait for her own talk in this chat, and has none of its grants.
    site.fake.push(Reply::new().text("Well").hang());
    alice.begin(&chat, "And horses?").await.wait_for("text").await;
    site.fake.push(Reply::new().tool_call("run_command", json!({ "command": "true" })));
    let next = alice.post(&format!("/schedules/{id}/run"), json!({})).await.id();
    alice.events_after(&next, 0).await.wait_for("approval").await;
    assert_eq!(first(&alice).await["problem"], Value::Null);
}

#[tokio::test]
async fn a_run_waits_for_a_place_among_the_replies_and_a_reset_password_pauses_it() {
    let mut site = Site::start().await;
    let alice = site.admin.add_user("alice").await;
    site.admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "turns": 1 } }))
        .await
        .ok();
    for _ in 0..2 {
        alice.post("/schedules", daily()).await.ok();
        site.fake.push(Reply::new().delay_ms(300).text("Three."));
    }
    miss_a_week(&mut site).await;
    site.fake.wait_for_requests(2).await;

    let reset = format!("/admin/users/{}/reset", alice.get("/me").await.id());
    let password = site.admin.post(&reset, json!({})).await.ok()["password"].take();
    alice.log_in("alice", password.as_str().unwrap()).await.ok();
    let task = first(&alice).await;
    assert_eq!((&task["task"]["paused"], &task["next_at"]), (&json!(true), &Value::Null));
    assert_has(&task["problem"], "password was reset");
    assert_eq!(task["last_at"], Value::Null, "no run failed");
    alice.put(&format!("/schedules/{}", task["id"].as_str().unwrap()), daily()).await.ok();
    assert_eq!(first(&alice).await["problem"], Value::Null);
}

#[tokio::test]
async fn only_a_person_schedules_and_a_run_has_only_what_they_have_then() {
    let mut site = Site::start().await;
    let (admin, alice) = (site.admin.clone(), site.admin.add_user("alice").await);
    let user = format!("/admin/users/{}", alice.get("/me").await.id());
    let id = alice.post("/schedules", daily()).await.id();
    let token = alice.post("/me/tokens", json!({ "name": "Script" })).await.ok()["token"].take();
    for (method, path) in [("POST", "/schedules".into()), ("PUT", format!("/schedules/{id}"))] {
        let request = alice.bare(method.parse().unwrap(), &format!("/api/v1{path}"));
        let request = request.bearer_auth(token.as_str().unwrap()).json(&daily());
        assert_has(&alice.send(request).await.body["detail"], "A token cannot");
    }
    let project = admin.post("/projects", json!({ "name": "Not hers" })).await.id();
    for (place, value, cause) in [
        ("/timing/time", json!("9 am"), "HH:MM"),
        ("/timing/time_zone", json!("Mars/Olympus"), "time zone"),
        ("/timing/on", json!({ "weekdays": [] }), "weekdays"),
        ("/timing/on", json!({ "date": "2001-01-01" }), "has passed"),
        ("/options", json!({ "model": "fake/fake-model", "project": project }), "no such project"),
    ] {
        let mut task = daily();
        *task.pointer_mut(place).unwrap() = value;
        assert_has(&alice.post("/schedules", task).await.body["detail"], cause);
    }

    let access = async |only: Value| {
        admin
            .put("/admin/model-access", json!({ "model": "fake/fake-model", "only": only }))
            .await
            .ok()
    };
    access(json!([])).await;
    miss_a_week(&mut site).await;
    assert_has(&first(&alice).await["problem"], "not open to you");
    assert_eq!(chats(&alice).await, 0);

    access(Value::Null).await;
    admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "tokens": 0 } }))
        .await
        .ok();
    let chat = alice.post(&format!("/schedules/{id}/run"), json!({})).await.id();
    assert_has(&alice.events_after(&chat, 0).await.finish().await.data["error"], "used up");

    let count = |site: &Site, table: &str| -> i64 {
        database(site)
            .query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
            .unwrap()
    };
    admin.patch(&user, json!({ "active": false })).await.ok();
    miss_a_week(&mut site).await;
    assert_eq!((count(&site, "chats"), site.fake.all_requests().len()), (1, 0));
    admin.delete(&user).await.ok();
    assert_eq!(count(&site, "schedules"), 0);
}
