//! Which addresses run and which ask, from every kind of loop.

use bulkhead_tests::{Asker, Outcome, Reply, Site, assert_has};
use serde_json::json;

use super::{Website, fetch, fetch_typed, set_results, site_with_web};

#[track_caller]
fn ran_unasked(outcome: Outcome) {
    assert!(outcome.approval.is_none() && outcome.result["ok"] == true, "{outcome:?}");
}

async fn assert_asks(site: &Site, asker: Asker, chat: &str, url: &str) {
    let outcome = fetch(site, asker, chat, url, "deny").await;
    let approval = outcome.approval.unwrap_or_else(|| panic!("{asker:?} fetched {url} unasked"));
    assert_eq!(
        (&approval["reason"], &approval["arguments"]["url"]),
        (&json!("unknown_address"), &json!(url))
    );
}

fn fetching(urls: &[String]) -> Reply {
    urls.iter().fold(Reply::new(), |reply, url| reply.tool_call("web_fetch", json!({ "url": url })))
}

#[tokio::test]
async fn web_tools_are_off_until_switched_on_and_can_be_limited_to_some() {
    let (site, web, engine) = site_with_web().await;
    set_results(&site, &engine, &[]).await;
    for (settings, why) in [
        (json!({ "enabled": null }), "switched off on this site"),
        (json!({ "enabled": true, "only": [] }), "not open to this user"),
    ] {
        site.admin.change_settings(json!({ "web": settings })).await;
        for asker in Asker::ALL {
            let chat = asker.chat(&site).await;
            assert_has(&fetch_typed(&site, asker, &chat, &web.url("/a")).await["output"], why);
            let search =
                asker.call(&site, &chat, "web_search", json!({ "query": "a" }), "once").await;
            assert_has(&search.result["output"], why);
            assert!(
                !site.fake.requests().last().unwrap().body["tools"].to_string().contains("web_")
            );
        }
    }
    assert!(web.heard().is_empty() && engine.heard().is_empty());
}

#[tokio::test]
async fn a_typed_address_runs_and_anything_unlike_it_asks() {
    let (site, web, _) = site_with_web().await;
    for (done, asker) in Asker::ALL.into_iter().enumerate() {
        let chat = asker.chat(&site).await;
        assert_asks(&site, asker, &chat, &web.url("/a?b=1")).await;
        assert_has(
            &fetch_typed(&site, asker, &chat, &web.url("/a?b=1")).await["output"],
            "A small page",
        );
        for unlike in ["/a?b=1&c=secret", "/a", "/A?b=1"] {
            assert_asks(&site, asker, &chat, &web.url(unlike)).await;
        }
        assert_eq!(web.heard().len(), done + 1);
    }
}

#[tokio::test]
async fn a_fragment_is_neither_asked_about_nor_sent() {
    let (site, web, _) = site_with_web().await;
    let chat = site.admin.new_chat().await;
    fetch_typed(&site, Asker::Main, &chat, &web.url("/a")).await;
    ran_unasked(fetch(&site, Asker::Main, &chat, &web.url("/a#secret"), "deny").await);
    assert!(!web.heard().concat().contains("secret"));
}

#[tokio::test]
async fn ordinary_research_asks_nothing_but_a_turn_follows_only_three_links() {
    let (site, web, engine) = site_with_web().await;
    let links = pages(&web, "link", 5);
    for asker in Asker::ALL {
        let (chat, mut results) = (asker.chat(&site).await, pages(&web, "result", 24));
        results[0] = web.links("/result0", &links);
        for found in results.chunks(8) {
            set_results(&site, &engine, found).await;
            ran_unasked(
                asker.call(&site, &chat, "web_search", json!({ "query": "tides" }), "deny").await,
            );
        }
        assert_asks(&site, asker, &chat, &links[0]).await;
        ran_unasked(fetch(&site, asker, &chat, &results[0], "deny").await);
        let before = web.heard().len();
        let asked = reasons_asked(&site, asker, &chat, &[&results[1..22], &links].concat()).await;
        assert_eq!((asked, web.heard().len() - before), (vec!["many_links".to_owned(); 3], 20 + 3));
        assert_asks(&site, asker, &chat, &format!("{}?secret", links[0])).await;
    }
}

#[tokio::test]
async fn a_paste_or_another_private_host_leaves_a_turn_three_search_results() {
    let (site, web, intranet) = site_with_web().await;
    let results = pages(&web, "result", 4);
    set_results(&site, &intranet, &results).await;
    for message in ["Confidential minutes. ".repeat(50), format!("Read {}", intranet.url("/pay"))] {
        let chat = site.admin.new_chat().await;
        let reading = fetching(&[intranet.url("/pay")]);
        site.fake.push(reading.tool_call("web_search", json!({ "query": "tides" })));
        site.fake.push(Reply::new().text("Done."));
        site.admin.settle(site.admin.begin(&chat, &message).await, "deny").await;
        assert_eq!(reasons_asked(&site, Asker::Main, &chat, &results).await, ["many_links"]);
    }
}

#[tokio::test]
async fn addresses_in_a_paste_or_among_many_count_as_links_and_typed_ones_have_a_ration_too() {
    let (site, web, _) = site_with_web().await;
    let (urls, missing) = (pages(&web, "digit", 10), web.answer("/gone", 404, ("age", "0"), ""));
    for (message, fetched, requests) in [
        (urls.join(" "), urls.clone(), 3),
        (urls[..4].join(" ") + &" and so on".repeat(100), urls[..4].to_vec(), 3),
        (urls[..8].join(" "), [&urls[..8], &urls[..8]].concat(), 8),
        (missing.clone(), vec![missing; 12], 8),
    ] {
        let (chat, before) = (site.admin.new_chat().await, web.heard().len());
        site.fake.push(fetching(&fetched)).push(Reply::new().text("Done."));
        site.admin.settle(site.admin.begin(&chat, &message).await, "deny").await;
        assert_eq!(web.heard().len() - before, requests, "{message}");
    }
}

#[tokio::test]
async fn a_repeat_is_served_from_the_copy_until_the_person_sends_the_address_again() {
    let (site, web, _) = site_with_web().await;
    let (chat, url) = (site.admin.new_chat().await, web.serve("/news", "text/plain", "Calm"));
    fetch_typed(&site, Asker::Main, &chat, &url).await;
    web.serve("/news", "text/plain", "Storm");
    let repeat = fetch(&site, Asker::Main, &chat, &url, "deny").await.result;
    assert_has(&repeat["output"], "Calm\n[This is the copy from 0 min ago");
    assert_eq!(web.heard().len(), 1);
    assert_has(&fetch_typed(&site, Asker::Main, &chat, &url).await["output"], "Storm");
}

fn pages(web: &Website, name: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| web.url(&format!("/{name}{number}"))).collect()
}

/// One round fetches them all. Every question is denied; returns their reasons.
async fn reasons_asked(site: &Site, asker: Asker, chat: &str, urls: &[String]) -> Vec<String> {
    if asker == Asker::Subagent {
        site.fake.push(Reply::new().tool_call("spawn_subagent", json!({ "task": "Read" })));
    }
    site.fake.push(fetching(urls)).push(Reply::new().text("Done."));
    if asker == Asker::Subagent {
        site.fake.push(Reply::new().text("Done."));
    }
    deny_all(site, chat).await
}

async fn deny_all(site: &Site, chat: &str) -> Vec<String> {
    let (mut events, mut reasons) = (site.admin.begin(chat, "Go").await, Vec::new());
    while let Some(event) = events.next().await.filter(|event| event.name != "done") {
        if event.name == "approval" {
            site.admin.answer(&event.data, "deny").await.ok();
            reasons.push(event.data["reason"].as_str().unwrap().to_owned());
        }
    }
    reasons
}

/// Reads a page of links and then a file. Returns the page's address and its five links.
async fn make_private(
    site: &Site,
    asker: Asker,
    chat: &str,
    web: &Website,
) -> (String, Vec<String>) {
    let links: Vec<_> = (0..5).map(|number| web.url(&format!("/link{number}"))).collect();
    let index = web.links("/index", &links);
    fetch_typed(site, asker, chat, &index).await;
    asker.call(site, chat, "workspace_list", json!({}), "deny").await;
    (index, links)
}

#[tokio::test]
async fn after_private_data_a_turn_follows_three_links_and_then_asks() {
    let (site, web, _) = site_with_web().await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        let (typed, links) = make_private(&site, asker, &chat, &web).await;
        // A repeat uses none of the three, and each turn has its own.
        let urls = [std::slice::from_ref(&typed), &links, std::slice::from_ref(&typed)].concat();
        for (questions, requests) in [(2, 3), (0, 2)] {
            let before = web.heard().len();
            assert_eq!(
                reasons_asked(&site, asker, &chat, &urls).await,
                vec!["many_links"; questions]
            );
            assert_eq!(web.heard().len() - before, requests, "{asker:?}");
        }
    }
}

#[tokio::test]
async fn the_three_links_are_shared_with_subagents() {
    let (site, web, _) = site_with_web().await;
    let chat = Asker::Subagent.chat(&site).await;
    let (_, links) = make_private(&site, Asker::Subagent, &chat, &web).await;
    let spawn = || Reply::new().tool_call("spawn_subagent", json!({ "task": "Read" }));
    let done = || Reply::new().text("Done.");
    site.fake.push(fetching(&links[..1]));
    site.fake.push(spawn()).push(fetching(&links[1..2])).push(done());
    site.fake.push(spawn()).push(fetching(&links[2..4])).push(done());
    site.fake.push(fetching(&links[4..])).push(done());
    assert_eq!(deny_all(&site, &chat).await, ["many_links"; 2]);
    assert_eq!(web.heard().len(), 1 + 3);
}

#[tokio::test]
async fn an_attachment_makes_every_branch_private_even_after_a_restart() {
    let (mut site, web, _) = site_with_web().await;
    let chat = site.admin.new_chat().await;
    let links: Vec<_> = (0..4).map(|number| web.url(&format!("/link{number}"))).collect();
    fetch_typed(&site, Asker::Main, &chat, &web.links("/index", &links)).await;
    site.admin.put_bytes(&format!("/chats/{chat}/files/pay.txt"), "salaries").await.ok();
    let messages = format!("/chats/{chat}/messages");
    let mut body = json!({ "text": "Look", "attachments": ["pay.txt"] });
    for _ in 0..2 {
        site.fake.push(Reply::new().text("Seen."));
        let mut events = site.admin.events(&chat).await;
        let sent = site.admin.post(&messages, body).await.ok();
        events.finish().await;
        body = json!({ "text": "Without the file", "replaces": sent["message"] });
    }
    site.instance.restart().await;
    assert_eq!(reasons_asked(&site, Asker::Main, &chat, &links).await, ["many_links"]);
}

#[tokio::test]
async fn an_address_gains_no_trust_by_passing_through_something() {
    let (site, web, engine) = site_with_web().await;
    site.admin.change_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await;
    let url = web.url("/secret");
    set_results(&site, &engine, std::slice::from_ref(&url)).await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        site.admin.change_settings(json!({ "subagents": { "enabled": true } })).await;
        site.admin.put_bytes(&format!("/chats/{chat}/files/a.txt"), url.clone()).await.ok();
        for (tool, arguments) in [
            ("workspace_read", json!({ "path": "a.txt" })),
            ("run_command", json!({ "command": "cat a.txt" })),
            ("web_search", json!({ "query": url })),
        ] {
            assert_has(
                &asker.call(&site, &chat, tool, arguments, "deny").await.result["output"],
                &url,
            );
        }
        site.fake.push(Reply::new().tool_call("spawn_subagent", json!({ "task": url })));
        site.fake.push(fetching(std::slice::from_ref(&url)));
        site.fake.push(Reply::new().text(&url)).push(Reply::new().text(&url));
        assert_eq!(deny_all(&site, &chat).await, ["unknown_address"]);
        assert_asks(&site, asker, &chat, &url).await;
    }
    assert!(web.heard().is_empty());
}

#[tokio::test]
async fn dont_ask_again_covers_one_host_in_one_chat_until_withdrawn() {
    let (site, web, other) = site_with_web().await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        let first = fetch(&site, asker, &chat, &web.url("/one"), "chat").await;
        assert_eq!(first.approval.unwrap()["scope"], web.host);
        ran_unasked(fetch(&site, asker, &chat, &web.url("/two?q=1"), "deny").await);
        assert_asks(&site, asker, &chat, &other.url("/two")).await;

        let grant = site.admin.open(&chat).await["grants"][0].take();
        site.admin
            .delete(&format!("/chats/{chat}/grants/{}", grant["id"].as_str().unwrap()))
            .await
            .ok();
        assert_asks(&site, asker, &chat, &web.url("/three")).await;
        fetch(&site, asker, &chat, &web.url("/three"), "chat").await;
    }
}

#[tokio::test]
async fn an_allowed_host_cannot_pass_the_models_words_to_another() {
    let (site, web, other) = site_with_web().await;
    let elsewhere = other.url("/?secret");
    let echo = web.links("/echo", std::slice::from_ref(&elsewhere));
    let (bounce, moved) = (web.redirect("/bounce", &elsewhere), web.redirect("/moved", "/here"));
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        fetch(&site, asker, &chat, &web.url("/"), "chat").await;
        ran_unasked(fetch(&site, asker, &chat, &moved, "deny").await);
        ran_unasked(fetch(&site, asker, &chat, &echo, "deny").await);
        let bounced = fetch(&site, asker, &chat, &bounce, "deny").await;
        assert_has(&bounced.result["output"], &format!("To go there, fetch {elsewhere}"));
        assert_asks(&site, asker, &chat, &elsewhere).await;
    }
    assert!(other.heard().is_empty());
}

#[tokio::test]
async fn only_an_address_that_the_model_did_not_write_may_redirect_to_another_host() {
    let (site, web, other) = site_with_web().await;
    let short = web.redirect("/short", &other.url("/long"));
    for (done, asker) in Asker::ALL.into_iter().enumerate() {
        let chat = asker.chat(&site).await;
        let approved = fetch(&site, asker, &chat, &short, "once").await;
        assert_has(&approved.result["output"], "redirects to another site");
        assert_eq!(other.heard().len(), done);
        let typed = fetch_typed(&site, asker, &chat, &short).await;
        assert_eq!(typed["sources"][0]["url"], other.url("/long"));
    }
}

#[tokio::test]
async fn switching_the_web_off_while_an_approval_waits_stops_the_call() {
    let (site, web, _) = site_with_web().await;
    for asker in Asker::ALL {
        site.admin.change_settings(json!({ "web": { "enabled": true } })).await;
        let chat = asker.chat(&site).await;
        asker.script(&site, "web_fetch", json!({ "url": web.url("/") }));
        let mut events = site.admin.begin(&chat, "Go").await;
        let approval = events.wait_for("approval").await.data;
        site.admin.change_settings(json!({ "web": { "enabled": false } })).await;
        site.admin.answer(&approval, "once").await;
        assert_has(&site.admin.settle(events, "once").await.result["output"], "switched off");
    }
    assert!(web.heard().is_empty());
}
