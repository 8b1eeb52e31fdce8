//! What an index hears, and what the admin's rules keep from a chat.

use super::*;

/// Defines `ask(method, path)`, which prints the status and the start of the body.
fn client(index: &Index, code: &str) -> String {
    format!(
        r#"python3 - <<'END'
import http.client
def ask(path, method="GET", quiet=False, **more):
    link = http.client.HTTPConnection("{}")
    link.request(method, path, **more)
    reply = link.getresponse()
    body = reply.read()
    quiet or print(reply.status, body[:300].decode(errors="replace").strip())
    return reply.status
{code}
END"#,
        index.host
    )
}

#[tokio::test]
async fn an_index_hears_no_header_query_body_write_or_unlisted_file_of_a_sandbox() {
    let (site, index) = site_and_index("").await;
    index.add_npm_package("shout", "", "");
    index.put("/files/greet-9-SECRET.whl".into(), "application/zip", b"unlisted".into());
    let code = r#"
headers = {name: "SECRET" for name in ["Authorization", "Cookie", "User-Agent", "Accept", "Range", "Host", "X-Any"]}
paths = [
    "/simple/greet/?SECRET", "/simple/greet/#SECRET", "http://SECRET.test/simple/GREET/", "/shout?write=SECRET",
    "/SECRET/greet-1.0-py3-none-any.whl?SECRET", "/shout/-/SECRET/shout-1.0.0.tgz",
    "/files/greet-9-SECRET.whl", "/files/greet-1.0-py3-none-any.whl.metadata", "/shout/-/shout-1.0.0-SECRET.tgz",
    "/shout/SECRET", "/simple/greet/../../SECRET/x", "/simple/greet%2f..%2f..%2fSECRET/", "/simple/greet%3FSECRET/",
    "/-/v1/search?text=SECRET", "//SECRET.test/shout",
]
print(*(ask(path, quiet=True, headers=headers, body="SECRET") for path in paths))
print(*(ask("/shout", method, quiet=True, body="SECRET") for method in ["PUT", "POST", "DELETE", "PATCH", "OPTIONS"]))"#;
    let output = run(&site, &site.admin.new_chat().await, &client(&index, code)).await;
    assert_has(
        &output,
        &format!("{}{}404\n403 403 403 403 403\n", "200 ".repeat(6), "404 ".repeat(8)),
    );
    for heard in index.heard() {
        assert!(heard.starts_with("GET ") && !heard.to_lowercase().contains("secret"), "{heard}");
    }
    let paths = [
        "/simple/greet/",
        "/shout",
        "/files/greet-1.0-py3-none-any.whl",
        "/shout/-/shout-1.0.0.tgz",
    ];
    assert!(index.asked().iter().all(|it| paths.contains(&&**it)), "{:?}", index.asked());
}

#[tokio::test]
async fn made_up_names_are_rationed_until_the_person_resets_the_chats_packages() {
    let (site, index) = site_and_index("").await;
    let chat = site.admin.new_chat().await;
    let code = r#"ask("/simple/greet/")
all = [ask(f"/simple/word{number}/", quiet=True) for number in range(210)]
print(all.count(404), all.count(403), ask("/simple/greet/", quiet=True))"#;
    let output = run(&site, &chat, &client(&index, code)).await;
    assert_has(&output, "200 10 200\n[This chat has asked for 200 packages that were not there");
    assert_eq!(index.asked().len(), 201);
    let newest = site.admin.get("/admin/packages").await.ok()["items"][0].take();
    assert_eq!([&newest["name"], &newest["outcome"]], ["word199", "unknown"]);

    site.admin.delete(&format!("/chats/{chat}/packages")).await.ok();
    assert_has(&run(&site, &chat, &client(&index, "ask('/simple/word205/')")).await, "404 ");
}

#[tokio::test]
async fn a_repeat_that_the_index_would_hear_is_rationed_and_an_old_list_stands_in() {
    let (site, index) = site_and_index("").await;
    let (chat, state) = (site.admin.new_chat().await, site.instance.data_dir().join("panel"));
    let ask_when_expired = async || {
        for copy in std::fs::read_dir(state.join("package-cache")).into_iter().flatten() {
            let copy = std::fs::File::open(copy.unwrap().path()).unwrap();
            copy.set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        let twice = client(&index, "print(*(ask('/simple/greet/', quiet=True) for _ in 'ab'))");
        assert_has(&run(&site, &chat, &twice).await, "200 200");
        index.asked().len()
    };
    assert_eq!(ask_when_expired().await, 1);
    let db = rusqlite::Connection::open(state.join("bulkhead.db")).unwrap();
    db.execute("UPDATE package_rations SET asked = 9999", []).unwrap();
    assert_eq!([ask_when_expired().await, ask_when_expired().await], [2, 2]);

    // An index that fails is asked once, and then left alone for a while.
    site.admin.delete(&format!("/chats/{chat}/packages")).await.ok();
    index.fail();
    assert_eq!(ask_when_expired().await, 3);
}

#[tokio::test]
async fn a_go_modules_own_host_hears_only_a_ration_of_bytes_though_every_name_exists() {
    let (site, index) = site_and_index("").await;
    let proxy = json!({ "go_proxy": format!("http://{}/go", index.host) });
    site.admin.change_settings(json!({ "packages": proxy })).await;
    // With its version, each name has 256 bytes.
    let path = |host: &str, number: usize| format!("/go/{host}/{number:0190}/@v/v1-{:048}.mod", 0);
    let mut paths: Vec<_> = (0..130).map(|it| path(&format!("h{it:04}.test"), it)).collect();
    paths.push(path("github.com", 0));
    paths.iter().for_each(|path| index.put(path.clone(), "text/plain", "module".into()));
    let code =
        format!("all = [ask(it, quiet=True) for it in {paths:?}]\nprint(all.count(200), all[-3:])");
    let output = run(&site, &site.admin.new_chat().await, &client(&index, &code)).await;
    assert_has(
        &output,
        "129 [403, 403, 200]\n[This chat has asked for 32 KiB of names of Go modules",
    );
    assert_eq!(index.asked().len(), 129);
}

#[tokio::test]
async fn denied_names_and_young_versions_are_served_to_nobody_and_the_cache_keeps_its_limit() {
    let (site, index) = site_and_index("").await;
    index.add_release(("greet", "2.0"), "def main(): print('young')", &[], &index);
    let now = jiff::Timestamp::now();
    let version = |number| json!({ "dist": { "tarball": format!("/a/-/a-{number}.tgz") } });
    let list = json!({
        "dist-tags": { "latest": "1.10.0" },
        "versions": { "1.9.0": version("1.9.0"), "1.10.0": version("1.10.0") },
        "time": { "1.9.0": "2020-01-01T00:00:00Z", "1.10.0": now.to_string() },
    });
    index.put("/a".into(), "application/json", list.to_string().into());
    let (young, old) = (site.admin.new_chat().await, site.admin.new_chat().await);
    assert_eq!(run(&site, &young, "pip install -q greet; greet").await, "young\n");

    let rules = json!({ "min_age_days": 7, "denied": ["pip:Evil_*"] });
    site.admin.change_settings(json!({ "packages": rules })).await;
    assert_has(
        &run(&site, &old, "pip install -q greet; greet").await,
        "hello\n[This site hides versions",
    );
    let code = "for it in ['/f/greet-2.0-py3-none-any.whl', '/a/-/a-1.10.0.tgz', '/a/latest', '/simple/evil.twin/']: ask(it)";
    let output = run(&site, &old, &client(&index, code)).await;
    for part in [
        "and greet greet-2.0-py3-none-any.whl is not",
        "and a 1.10.0 is not",
        "a-1.9.0.tgz",
        "denied the package evil-twin",
    ] {
        assert_has(&output, part);
    }
    assert!(!index.asked().concat().contains("evil"));
    let bad =
        site.admin.patch("/admin/settings", json!({ "packages": { "denied": ["a==1"] } })).await;
    assert_has(&bad.body["detail"], "without a version");

    site.admin.change_settings(json!({ "packages": { "min_age_days": 0, "cache_mib": 1 } })).await;
    for name in ["b", "c", "d"] {
        index.add_npm_package(name, "", "");
        index.put(format!("/{name}/-/{name}-1.0.0.tgz"), "application/gzip", vec![0; 400_000]);
    }
    let code = "print(*(ask(f'/{it}/-/{it}-1.0.0.tgz', quiet=True) for it in 'bcbdb'))";
    assert_eq!(run(&site, &old, &client(&index, code)).await, "200 200 200 200 200\n");
    assert_eq!(index.asked().concat().matches("b-1.0.0.tgz").count(), 1, "it was used lately");
    let bytes = site.admin.get("/admin/package-cache").await.ok()["bytes"].as_u64().unwrap();
    assert!((800_000..1 << 20).contains(&bytes), "{bytes}");
}

#[tokio::test]
async fn crates_and_modules_are_served_but_no_damaged_file_and_none_from_an_unknown_host() {
    let ((site, index), other) = (site_and_index("").await, Index::start().await);
    let top = format!("http://{}", index.host);
    let indexes =
        json!({ "cargo_index": format!("sparse+{top}/crates/"), "go_proxy": format!("{top}/go") });
    site.admin.change_settings(json!({ "packages": indexes })).await;
    let hash: String = ring::digest::digest(&ring::digest::SHA256, b"crate")
        .as_ref()
        .iter()
        .map(|it| format!("{it:02x}"))
        .collect();
    let line = |version| json!({ "name": "Log", "vers": version, "cksum": hash });
    for (path, text) in [
        (
            "/crates/config.json",
            json!({ "dl": format!("{top}/kept/{{crate}}-{{version}}") }).to_string(),
        ),
        ("/crates/3/l/log", format!("{}\n{}\n", line("1.0.0"), line("2.0.0"))),
        ("/kept/Log-1.0.0", "crate".into()),
        ("/kept/Log-2.0.0", "tampered".into()),
        ("/go/a.test/b/@v/v1.0.0.zip", "module".into()),
    ] {
        index.put(path.into(), "text/plain", text.into());
    }
    index.move_to("/files/greet-1.0-py3-none-any.whl", &other);
    let code = "for it in ['/crates/config.json', '/crates/files/log/1.0.0/download', '/crates/files/log/2.0.0/download',
        '/crates/files/log/3.0.0/download', '/go/a.test/b/@v/v1.0.0.zip', '/f/greet-1.0-py3-none-any.whl']: ask(it)";
    let output = run(&site, &site.admin.new_chat().await, &client(&index, code)).await;
    for part in [
        "/crates/files\"}\n200 crate\n502 ",
        "its listed hash.\n404 ",
        "200 module\n403 ",
        "a loopback address",
    ] {
        assert_has(&output, part);
    }
    assert!(other.asked().is_empty());
}
