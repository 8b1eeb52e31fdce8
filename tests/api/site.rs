//! The site's name, logo and announcement, what its people store, and for how long.

use bulkhead_tests::{Client, Reply, Site, assert_has, eventually};
use serde_json::json;

/// Only its header, which is all that the panel reads.
fn png(width: u32, height: u32) -> Vec<u8> {
    [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", &width.to_be_bytes()[..], &height.to_be_bytes(), &[0; 9]]
        .concat()
}

#[tokio::test]
async fn strangers_see_the_name_and_an_inert_logo_but_no_announcement() {
    let site = Site::start().await;
    let (admin, stranger) = (&site.admin, site.instance.visitor());
    let own_icon = stranger.get("/logo").await.bytes;
    admin
        .change_settings(
            json!({ "site": { "name": " 工坊 <b> ", "announcement": "Closed on Friday" } }),
        )
        .await;
    assert_eq!(
        admin.patch("/admin/settings", json!({ "site": { "name": " " } })).await.status,
        400
    );
    let too_large = [png(512, 512), vec![0; 2 << 20]].concat();
    for unfit in [b"<svg onload='alert(1)'/>".to_vec(), png(512, 256), png(64, 64), too_large] {
        assert_has(&admin.put_bytes("/admin/logo", unfit).await.body["detail"], "square PNG");
    }
    admin.put_bytes("/admin/logo", png(256, 256)).await.ok();

    let shown = stranger.get("/session").await.ok()["site"].take();
    assert_eq!((&shown["name"], &shown["announcement"]), (&json!("工坊 <b>"), &json!("")));
    assert_eq!(admin.get("/session").await.ok()["site"]["announcement"], "Closed on Friday");
    let manifest = stranger.get("/manifest").await.ok();
    assert_eq!(
        (&manifest["name"], &manifest["icons"][0]["sizes"]),
        (&shown["name"], &json!("256x256"))
    );
    let logo = stranger.get(&format!("/{}", manifest["icons"][0]["src"].as_str().unwrap())).await;
    assert_eq!((logo.header("content-type"), &logo.bytes[..]), ("image/png", &png(256, 256)[..]));
    assert!(logo.header("content-security-policy").starts_with("sandbox"));
    admin.delete("/admin/logo").await.ok();
    assert_eq!(stranger.get("/logo").await.bytes, own_icon);
}

#[tokio::test]
async fn retention_deletes_what_it_showed_and_nothing_while_it_is_off() {
    let mut site = Site::start().await;
    let (admin, alice) = (site.admin.clone(), site.admin.add_user("alice").await);
    let [old, pinned, revived, recent] = [
        alice.new_chat().await,
        alice.new_chat().await,
        alice.new_chat().await,
        alice.new_chat().await,
    ];
    alice.put_bytes(&format!("/chats/{old}/files/big.txt"), vec![b'x'; 500_000]).await.ok();
    alice
        .patch(&format!("/chats/{pinned}"), json!({ "pinned": true, "title": "Secret plan" }))
        .await
        .ok();
    let project = alice.post("/projects", json!({ "name": "Mine" })).await.id();
    alice.put_bytes(&format!("/projects/{project}/documents/a.txt"), "text").await.ok();
    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    let age = "UPDATE chats SET updated_at = updated_at - iif(id = ?, 29, 31) * 86400000";
    db.execute(age, [&recent]).unwrap();
    drop(db);
    let export = json!({ "id": "x", "created_at": 1, "updated_at": 1, "chat": { "messages": [] } });
    assert_eq!(alice.post("/me/import", export).await.ok()["chats"], 1);
    site.fake.push(Reply::new().text("Welcome back"));
    site.instance.restart().await;
    alice.turn(&revived, "Hi").await;

    let stored = async |admin: &Client| admin.get("/admin/storage").await.ok()["items"].take();
    let most = stored(&admin).await[0].take();
    assert_eq!(
        (&most["username"], &most["chats"], &most["project_bytes"]),
        (&json!("alice"), &json!(5), &json!(4))
    );
    assert!(most["file_bytes"].as_u64() >= Some(500_000) && most["chat_bytes"].as_u64() > Some(14));
    for (query, chats) in [("days=30", 1), ("days=30&keep_pinned=false", 2), ("days=28", 2)] {
        let shown = admin.get(&format!("/admin/retention?{query}")).await.ok();
        assert_eq!(
            shown["items"],
            json!([{ "user": most["user"], "username": "alice", "chats": chats }])
        );
    }
    assert_eq!(
        admin.patch("/admin/settings", json!({ "retention": { "days": 0 } })).await.status,
        400
    );

    admin.change_settings(json!({ "retention": { "days": 30 } })).await;
    site.instance.restart().await;
    let logged =
        async || admin.get("/admin/audit").await.text().contains(r#""action":"retention""#);
    eventually("the deletion", async || logged().await.then_some(())).await;
    let unpin = format!("/chats/{pinned}");
    for (chat, status) in [(old, 404), (pinned, 200), (revived, 200), (recent, 200)] {
        assert_eq!(alice.get(&format!("/chats/{chat}")).await.status, status);
    }
    let freed =
        async || (stored(&admin).await[0]["file_bytes"].as_u64() < Some(500_000)).then_some(());
    eventually("the files to go", freed).await;

    // As after a jump of the clock by a year, or a restore from a backup that old.
    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    let clock =
        || db.query_row("SELECT at FROM retention_clock", [], |row| row.get::<_, i64>(0)).unwrap();
    let back = "UPDATE chats SET updated_at = updated_at - 365 * 86400000, renewed_at = 0 WHERE id IN (SELECT chat_id FROM messages);
                UPDATE retention_clock SET at = at - 365 * 86400000";
    db.execute_batch(back).unwrap();
    let before = clock();
    site.instance.restart().await;
    eventually("a pass", async || (clock() > before).then_some(())).await;
    assert!(clock() < before + 3_600_000);
    assert_eq!(alice.get("/chats").await.ok()["items"].as_array().unwrap().len(), 4);
    let expiring =
        async || admin.get("/admin/retention?days=30").await.ok()["items"][0]["chats"].take();
    let count = expiring().await;
    alice.patch(&unpin, json!({ "pinned": false })).await.ok();
    assert_eq!(expiring().await, count);
}
