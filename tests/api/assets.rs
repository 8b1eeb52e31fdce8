//! The embedded web app.

use bulkhead_tests::{Client, Instance, Response};
use reqwest::Method;

async fn fetch(visitor: &Client, path: &str, headers: &[(&str, &str)]) -> Response {
    let request = visitor.bare(Method::GET, path);
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    visitor.send(request).await
}

#[tokio::test]
async fn any_page_is_the_app_and_may_not_call_another_origin() {
    let instance = Instance::start().await;
    for path in ["/", "/setup", "/c/1/files/a.txt", "/apiary"] {
        let page = fetch(&instance.visitor(), path, &[]).await;
        assert_eq!((page.status, page.header("content-type")), (200, "text/html; charset=utf-8"));
        assert!(page.text().contains("<title>Bulkhead</title>"), "{path}");

        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'; script-src 'self';"), "{policy}");
        assert!(!policy.contains("http") && !policy.contains('*'), "{policy}");
    }
}

#[tokio::test]
async fn a_missing_route_or_file_is_not_answered_with_the_page() {
    let instance = Instance::start().await;
    for path in ["/api", "/api/v1/nothing", "/assets/gone-1234.js"] {
        let missing = fetch(&instance.visitor(), path, &[]).await;
        assert_eq!((missing.status, &missing.body["status"]), (404, &404.into()), "{path}");
    }
}

#[tokio::test]
async fn the_page_is_compressed_on_request_and_revalidated() {
    let instance = Instance::start().await;
    let visitor = instance.visitor();
    let page = fetch(&visitor, "/", &[("accept-encoding", "br, gzip")]).await;
    assert_eq!((page.header("content-encoding"), &page.bytes[..2]), ("gzip", &[0x1f, 0x8b][..]));
    assert_eq!(page.header("cache-control"), "no-cache");

    assert_eq!(fetch(&visitor, "/", &[("if-none-match", page.header("etag"))]).await.status, 304);
    assert_eq!(fetch(&visitor, "/", &[("if-none-match", "W/\"old\"")]).await.status, 200);
}
