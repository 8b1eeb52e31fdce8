//! What comes back from an address.

use bulkhead_tests::{Asker, Site, assert_has};
use serde_json::{Value, json};

use super::{Website, fetch, fetch_typed, site_with_web};

async fn read(site: &Site, url: &str) -> Value {
    fetch_typed(site, Asker::Main, &site.admin.new_chat().await, url).await
}

#[tokio::test]
async fn a_page_comes_as_markdown_with_its_source_and_needs_no_search_engine() {
    let (site, web, _) = site_with_web().await;
    let html = "<title>Tide\ntables</title><style>h1 {}</style><h1>Dover</h1><a href='calais?day=1&amp;unit=m'>Next</a>";
    let url = web.serve("/ports/dover", "text/html", html);
    let chat = site.admin.new_chat().await;
    let result = fetch_typed(&site, Asker::Main, &chat, &url).await;
    let next = web.url("/ports/calais?day=1&unit=m");
    assert_eq!(result["output"], format!("Tide tables\n{url}\n\n# Dover\n\n[Next]({next})"));
    assert_eq!(result["sources"], json!([{ "url": url, "title": "Tide tables" }]));
    let tools = site.fake.requests()[0].body["tools"].to_string();
    assert!(tools.contains("web_fetch") && !tools.contains("web_search"));
    assert!(fetch(&site, Asker::Main, &chat, &next, "deny").await.approval.is_none());
}

#[tokio::test]
async fn a_host_that_is_not_public_is_refused_unless_listed_even_if_typed_or_approved() {
    let (site, listed, _) = site_with_web().await;
    let unlisted = Website::start().await;
    let by_name = unlisted.url("/").replace("127.0.0.1", "localhost");
    let as_a_number = unlisted.url("/").replace("127.0.0.1", "2130706433");
    for url in [unlisted.url("/"), by_name, listed.redirect("/away", &unlisted.url("/"))] {
        assert_has(&read(&site, &url).await["output"], "a loopback address");
    }
    let chat = site.admin.new_chat().await;
    let approved = fetch(&site, Asker::Main, &chat, &as_a_number, "once").await;
    assert_has(&approved.result["output"], "a loopback address");
    assert!(unlisted.heard().is_empty());

    let mistyped = json!({ "web": { "private_hosts": ["wiki"] } });
    let refusal = site.admin.patch("/admin/settings", mistyped).await;
    assert_has(&refusal.body["detail"], "wiki.example.com:443");
}

#[tokio::test]
async fn other_charsets_are_read_correctly() {
    let (site, web, _) = site_with_web().await;
    let gbk = b"\xd6\xd0\xce\xc4\xcd\xf8\xd2\xb3\xb5\xc4\xc4\xda\xc8\xdd";
    let shift_jis = b"\x93\xfa\x96\x7b\x8c\xea\x82\xcc\x83\x79\x81\x5b\x83\x57";
    for (media_type, body, text) in [
        ("text/html; charset=GB2312", gbk.to_vec(), "中文网页的内容"),
        ("text/html", [&b"<meta charset=gbk><p>"[..], gbk].concat(), "中文网页的内容"),
        ("text/plain; charset=\"Shift_JIS\"", shift_jis.to_vec(), "日本語のページ"),
        ("text/html; charset=iso-8859-1", b"caf\xe9 \x805".to_vec(), "café €5"),
        ("text/csv", b"\xff\xfea\0;\0\xe9\0".to_vec(), "a;é"),
        ("application/json", "{\"a\": \"<b>é\"}".into(), "{\"a\": \"<b>é\"}"),
    ] {
        assert_has(&read(&site, &web.serve("/", media_type, body)).await["output"], text);
    }
}

#[tokio::test]
async fn a_pdf_is_read_as_text() {
    let (site, web, _) = site_with_web().await;
    let url = web.serve("/paper", "application/octet-stream", crate::api::projects::PDF);
    assert_has(&read(&site, &url).await["output"], "Spring tides follow the full moon");
}

#[tokio::test]
async fn later_pages_lose_nothing_and_make_no_request() {
    let (site, web, _) = site_with_web().await;
    let text: String = (0..8000).map(|line| format!("line {line}.\n")).collect();
    let (url, chat) = (web.serve("/long", "text/plain", text), site.admin.new_chat().await);
    let page = |number: usize| site.call(&chat, "web_fetch", json!({ "url": url, "page": number }));
    assert_has(&page(2).await["output"], "without `page`");

    let first = fetch(&site, Asker::Main, &chat, &url, "once").await.result;
    let mut pages = vec![first["output"].as_str().unwrap().to_owned()];
    while pages.last().unwrap().contains("Call again with page=") {
        pages.push(page(pages.len() + 1).await["output"].as_str().unwrap().to_owned());
    }
    assert!(pages.len() > 2);
    assert_eq!(pages.concat().matches("\nline ").count(), 8000);
    assert_eq!(web.heard().len(), 1);

    let other_chat = site.admin.new_chat().await;
    assert_eq!(
        site.call(&other_chat, "web_fetch", json!({ "url": url, "page": 2 })).await["ok"],
        false
    );
}

#[tokio::test]
async fn what_cannot_be_read_gets_an_error_that_says_why() {
    let (site, web, _) = site_with_web().await;
    for (url, why) in [
        (web.answer("/gone", 404, ("content-type", "text/html"), "Oops"), "HTTP 404"),
        (web.serve("/picture", "image/png", &b"\x89PNG\r\n\x1a\n\0\0"[..]), "not a web page"),
        (web.serve("/huge", "text/plain", vec![b'a'; 21 << 20]), "limit of 20.0 MiB"),
        (web.serve("/deep", "text/html", "<div>".repeat(100_000)), "too complex"),
        (web.redirect("/loop", "/loop"), "more than 10 times"),
        (web.redirect("/ftp", &web.url("/").replace("http", "ftp")), "Only http://"),
    ] {
        let result = read(&site, &url).await;
        assert_eq!(result["ok"], false);
        assert_has(&result["output"], why);
    }
    let chat = site.admin.new_chat().await;
    let result = site.call(&chat, "web_fetch", json!({ "url": "just words" })).await;
    assert_has(&result["output"], "starts with https://");
}
