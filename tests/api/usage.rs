//! Every model call is checked against the limits first, and charged afterwards.

use bulkhead_tests::{Client, FakeProvider, Reply, Site, assert_has, eventually};
use serde_json::{Value, json};

/// A dollar for 1,000 tokens in or 500 out, and no titles.
async fn priced_site() -> Site {
    let site = Site::with_settings(json!({ "chats": { "titles": false } })).await;
    site.set_model(&site.fake_id, json!({ "prices": { "input": 1000, "output": 2000 } })).await;
    site
}

async fn limit(site: &Site, subject: &str, mut caps: Value) {
    caps["subject"] = subject.into();
    site.admin.put("/admin/limits", caps).await.ok();
}

async fn id_of(user: &Client) -> String {
    user.get("/me").await.id()
}

async fn spent(user: &Client) -> Value {
    user.get("/me/usage").await.ok()["users"][0].clone()
}

/// Has a turn of 1,000 tokens in and 500 out, for two dollars.
async fn spend(site: &Site, user: &Client) -> String {
    let chat = user.new_chat().await;
    site.fake.push(Reply::new().text("Hello").usage(1000, 500));
    assert_eq!(user.turn(&chat, "Hi").await.text(), "Hello");
    chat
}

async fn assert_refused(site: &Site, user: &Client, chat: &str, cause: &str) {
    let calls = site.fake.all_requests().len();
    assert_has(&user.turn(chat, "Hi").await.named("done")[0]["error"], cause);
    assert_eq!(site.fake.all_requests().len(), calls);
}

#[tokio::test]
async fn users_see_their_own_usage_and_admins_everyones() {
    let site = priced_site().await;
    let (admin, alice) = (&site.admin, site.admin.add_user("alice").await);
    for user in [admin, &alice, &alice] {
        spend(&site, user).await;
    }
    let (own, id) = (
        alice.get(&format!("/me/usage?user={}", id_of(admin).await)).await.ok(),
        id_of(&alice).await,
    );
    let sums = json!({
        "key": id, "calls": 2, "input_tokens": 2000, "cached_tokens": 0, "output_tokens": 1000, "dollars": 4.0,
    });
    assert_eq!(own["users"], json!([sums]));
    assert_eq!(admin.get(&format!("/admin/usage?user={id}")).await.ok(), own);

    let all = admin.get("/admin/usage").await.ok();
    assert_eq!(
        (&all["models"][0]["key"], &all["models"][0]["dollars"]),
        (&json!("fake/fake-model"), &json!(6.0))
    );
    assert_has(&all["days"][0]["key"], all["month"].as_str().unwrap());
    assert_eq!(admin.get("/admin/usage?month=2001-01").await.ok()["days"], json!([]));
    assert_has(&admin.get("/admin/usage?month=2001-13").await.body["detail"], "YYYY-MM");
}

#[tokio::test]
async fn a_budget_stops_the_next_call_and_deleting_the_chat_refunds_nothing() {
    let site = priced_site().await;
    let alice = site.admin.add_user("alice").await;
    limit(&site, "everyone", json!({ "each": { "dollars": 2 } })).await;
    let chat = spend(&site, &alice).await;
    alice.delete(&format!("/chats/{chat}")).await.ok();
    assert_refused(&site, &alice, &alice.new_chat().await, "Your budget of $2.00").await;
    assert_eq!(alice.get("/me/allowances").await.ok()["items"][0]["dollars_used"], 2.0);
    spend(&site, &site.admin).await;

    limit(&site, &id_of(&alice).await, json!({ "each": { "dollars": 10 } })).await;
    spend(&site, &alice).await;
    let negative = json!({ "subject": "everyone", "each": { "dollars": -1 } });
    assert_eq!(site.admin.put("/admin/limits", negative).await.status, 400);

    // What was spent in an earlier month does not count.
    let database = rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db"));
    database.unwrap().execute("UPDATE usage_months SET month = '2000-01'", []).unwrap();
    spend(&site, &site.admin).await;
}

#[tokio::test]
async fn a_group_shares_a_budget_that_no_personal_limit_outranks() {
    let site = priced_site().await;
    let (alice, bob) = (site.admin.add_user("alice").await, site.admin.add_user("bob").await);
    let members = [id_of(&alice).await, id_of(&bob).await];
    let group =
        site.admin.post("/admin/groups", json!({ "name": "Lab", "members": members })).await.id();
    limit(&site, &group, json!({ "together": { "tokens": 1500 } })).await;
    limit(&site, &members[1], json!({ "each": { "tokens": 1_000_000 } })).await;
    spend(&site, &site.admin).await;
    spend(&site, &alice).await;
    assert_refused(&site, &bob, &bob.new_chat().await, "The Lab group's budget of 1500").await;

    site.admin.delete(&format!("/admin/groups/{group}")).await.ok();
    spend(&site, &bob).await;
    limit(&site, &members[1], json!({})).await;
    assert_eq!(site.admin.get("/admin/limits").await.ok()["items"], json!([]));
}

#[tokio::test]
async fn a_call_that_is_stopped_or_breaks_off_is_charged_and_a_refused_one_is_not() {
    let site = priced_site().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    site.fake.push(Reply::error(400, "No"));
    admin.turn(&chat, "Hi").await;
    assert_eq!(spent(admin).await, Value::Null);

    site.fake.push(Reply::new().text("x".repeat(350)).hang());
    let mut events = admin.begin(&chat, "Hi").await;
    events.wait_for("text").await;
    admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    events.finish().await;
    let stopped = spent(admin).await;
    assert_eq!(stopped["output_tokens"], 100);
    assert!(stopped["input_tokens"].as_u64() > Some(0) && stopped["dollars"].as_f64() > Some(0.2));

    site.fake.push(Reply::new().text("x".repeat(350)).cut_off());
    admin.turn(&chat, "Hi").await;
    assert_eq!(spent(admin).await["output_tokens"], 200);

    site.fake.push(Reply::new().text("x".repeat(350)).hang());
    admin.begin(&chat, "Hi").await.wait_for("text").await;
    admin.delete(&format!("/chats/{chat}")).await.ok();
    eventually("the charge", async || (spent(admin).await["output_tokens"] == 300).then_some(()))
        .await;
}

#[tokio::test]
async fn subagents_titles_and_summaries_are_charged_and_checked() {
    let site = Site::with_settings(json!({ "subagents": { "enabled": true } })).await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    let delegate =
        || Reply::new().tool_call("spawn_subagent", json!({ "task": "Look" })).usage(10, 1);
    site.fake.push(delegate()).push(Reply::new().text("Found")).push(Reply::new().text("Done"));
    admin.turn(&chat, "Go").await;
    eventually("the title's charge", async || (spent(admin).await["calls"] == 4).then_some(()))
        .await;

    site.set_model(&site.fake_id, json!({ "context_tokens": 4096, "tools": false })).await;
    let long = "word ".repeat(1400);
    for _ in 0..2 {
        site.fake.push(Reply::new().text("Noted"));
        admin.turn(&chat, &long).await;
    }
    let requests = site.fake.all_requests();
    assert!(requests.iter().any(|request| request.purpose.as_deref() == Some("summary")));
    assert_eq!(spent(admin).await["calls"], requests.len());
    limit(&site, "everyone", json!({ "together": { "tokens": 1 } })).await;
    let done = admin.turn(&chat, &long).await.named("done")[0].clone();
    assert_has(&done["error"], "summarising it failed. The site's budget");

    site.set_model(&site.fake_id, json!({ "context_tokens": 100_000, "tools": true })).await;
    limit(&site, "everyone", json!({ "each": { "tokens": 1 } })).await;
    let (alice, bob) = (admin.add_user("alice").await, admin.add_user("bob").await);
    site.fake.push(Reply::new().text("Hello")).push(delegate());
    alice.turn(&alice.new_chat().await, "Hi").await;
    let events = bob.turn(&bob.new_chat().await, "Go").await;
    assert_has(&events.named("tool_result")[0]["output"], "budget");
    // Each had their first call, and neither a title nor a subagent.
    assert_eq!(site.fake.all_requests().len(), requests.len() + 2);
}

#[tokio::test]
async fn of_turns_that_race_only_as_many_run_as_the_limit_allows() {
    let site = priced_site().await;
    let alice = site.admin.add_user("alice").await;
    limit(&site, "everyone", json!({ "each": { "turns": 2 } })).await;
    site.fake.push(Reply::new().gate("end").text("One")).push(Reply::new().gate("end").text("Two"));
    let begin = async |_| alice.begin(&alice.new_chat().await, "Hi").await;
    let mut turns = futures_util::future::join_all((0..3).map(begin)).await;
    let endings = turns.iter_mut().map(|events| Box::pin(events.finish()));
    let (refused, _, running) = futures_util::future::select_all(endings).await;
    assert_has(&refused.data["error"], "Your limit on replies at once is 2");
    site.fake.wait_for_requests(2).await;
    spend(&site, &site.admin).await;

    site.fake.release("end");
    for done in futures_util::future::join_all(running).await {
        assert_eq!(done.data["status"], "completed");
    }
    spend(&site, &alice).await;
}

#[tokio::test]
async fn a_restricted_model_is_not_listed_chosen_called_or_fallen_back_on() {
    let (site, costly) = (priced_site().await, FakeProvider::start().await);
    let (admin, alice) = (&site.admin, site.admin.add_user("alice").await);
    let provider = json!({ "name": "costly", "kind": "openai-chat", "base_url": costly.base_url(), "models": ["m"] });
    admin.post("/admin/providers", provider).await.ok();
    site.set_model(&site.fake_id, json!({ "fallbacks": ["costly/m"] })).await;
    let earlier = alice.post("/chats", json!({ "model": "costly/m" })).await.id();
    let access = json!({ "model": "costly/m", "only": [id_of(admin).await] });
    admin.put("/admin/model-access", access).await.ok();

    assert!(!alice.get("/models").await.text().contains("costly"));
    let chat = alice.new_chat().await;
    for model in ["costly/m", "COSTLY/m"] {
        assert_eq!(alice.post("/chats", json!({ "model": model })).await.status, 403);
        assert_eq!(
            alice.patch(&format!("/chats/{chat}"), json!({ "model": model })).await.status,
            403
        );
    }
    assert_refused(&site, &alice, &earlier, "costly/m is not open to you").await;
    site.fake.push(Reply::error(401, "Down")).push(Reply::error(401, "Down"));
    assert_eq!(alice.turn(&chat, "Hi").await.named("done")[0]["status"], "failed");
    assert!(costly.all_requests().is_empty());

    costly.push(Reply::new().text("Hello"));
    assert_eq!(admin.turn(&admin.new_chat().await, "Hi").await.text(), "Hello");
    assert_eq!(admin.get("/me/usage").await.ok()["models"][0]["key"], "costly/m");
    admin.put("/admin/model-access", json!({ "model": "costly/m", "only": null })).await.ok();
    assert!(alice.get("/models").await.text().contains("costly"));
}

#[tokio::test]
async fn usage_is_exported_exactly_with_inert_names_also_of_deleted_users() {
    let site = priced_site().await;
    site.set_model(&site.fake_id, json!({ "prices": { "input": 1, "output": 6 } })).await;
    let (admin, user) = (&site.admin, site.admin.add_user("=1+1").await);
    for user in [admin, &user] {
        spend(&site, user).await;
    }
    let (id, own) = (id_of(&user).await, user.get("/me/usage.csv").await.text());
    let row = format!(r#","'=1+1","{id}","fake/fake-model","1","1000","0","500","0.004""#);
    assert!(own.lines().count() == 2 && own.trim_end().ends_with(&row), "{own}");

    admin.delete(&format!("/admin/users/{id}")).await.ok();
    assert_eq!(admin.get(&format!("/admin/usage.csv?user={id}")).await.text(), own);
    assert_eq!(admin.get("/admin/usage.csv").await.text().lines().count(), 3);
    assert_eq!(admin.get("/admin/usage.csv?month=2001-01").await.text().lines().count(), 1);
}

#[tokio::test]
async fn a_models_cap_holds_for_its_period_its_people_and_that_model_alone() {
    let site = priced_site().await;
    let (admin, alice) = (&site.admin, site.admin.add_user("alice").await);
    let models = json!({ "models": ["fake-model", "spare"] });
    admin.patch(&format!("/admin/providers/{}", site.fake_id), models).await.ok();
    let cap = async |period: &str, mut cap: Value| {
        (cap["model"], cap["period"]) = ("FAKE/fake-model".into(), period.into());
        admin.put("/admin/model-caps", cap).await
    };
    cap("day", json!({ "each": { "calls": 1 } })).await.ok();
    let chat = spend(&site, &alice).await;
    assert_refused(&site, &alice, &chat, "Your cap on fake/fake-model for today").await;
    spend(&site, admin).await;
    let own = alice.get("/me/model-allowances").await.ok();
    assert_eq!(own["items"][0]["used"], json!({ "calls": 1, "tokens": 1500, "dollars": 2.0 }));

    // Another model still answers her, and does not fall back on the one that is used up.
    let mut spare = site.provider(&site.fake_id).await["models"][1].take();
    spare["fallbacks"] = json!(["fake/fake-model"]);
    admin.put(&format!("/admin/providers/{}/model", site.fake_id), spare).await.ok();
    let other = alice.post("/chats", json!({ "model": "fake/spare" })).await.id();
    site.fake.push(Reply::error(401, "No entry"));
    assert_has(&alice.turn(&other, "Hi").await.named("done")[0]["error"], "No entry");

    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    db.execute("UPDATE usage SET day = date(day, '-40 days')", []).unwrap();
    cap("month", json!({ "together": { "dollars": 2 } })).await.ok();
    spend(&site, &alice).await;
    assert_refused(
        &site,
        admin,
        &admin.new_chat().await,
        "The site's cap on fake/fake-model for this month",
    )
    .await;
    cap("month", json!({})).await.ok();
    spend(&site, admin).await;
    assert_eq!(cap("day", json!({ "each": { "dollars": -1 } })).await.status, 400);
}
