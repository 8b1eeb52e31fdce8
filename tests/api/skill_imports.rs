//! Skills as people publish them: several to an archive, and with packages of their own.

use bulkhead_tests::samples::zip_of;
use bulkhead_tests::{Index, Site, assert_has};
use reqwest::Method;
use serde_json::json;

use super::packages::set_python;
use super::skills::{column, import};

fn manifest(description: &str) -> String {
    format!("---\ndescription: {description}\n---\nRead the table.")
}

#[tokio::test]
async fn a_published_repository_loads_or_names_the_skill_at_fault() {
    let site = Site::start().await;
    let (long, loose) = (manifest(&"Splices ropes. ".repeat(80)), manifest("Use for: ports"));
    let sound = [
        ("r/ropes/SKILL.md", &*long),
        ("r/tides/SKILL.md", &loose),
        ("r/z/tides/SKILL.md", &loose),
    ];
    for (faulty, cause) in [
        (("r/buoys/SKILL.md", "---\nname: buoys\n---"), "In r/buoys: SKILL.md cannot be used"),
        (("r/old/ropes/SKILL.md", &loose), "r/old/ropes/ and r/ropes/ are both named ropes"),
    ] {
        let refused =
            import(&site.admin, "?replace=true", zip_of(&[&sound[..], &[faulty]].concat())).await;
        assert_has(&refused.body["detail"], cause);
    }
    let imported = import(&site.admin, "", zip_of(&sound)).await.ok();
    assert_eq!(column(&imported["items"], "name"), ["ropes", "tides"]);
    let chat = site.admin.new_chat().await;
    assert_eq!(
        site.output(&chat, "load_skill", json!({ "skill": "tides" })).await,
        "Read the table."
    );
}

#[tokio::test]
async fn an_import_replaces_only_the_skills_that_were_chosen() {
    let site = Site::start().await;
    let (admin, old, new) = (&site.admin, manifest("Old"), manifest("New"));
    import(admin, "", zip_of(&[("a/SKILL.md", &old), ("b/SKILL.md", &old)])).await.ok();
    let archive = zip_of(&[("a/SKILL.md", &new), ("b/SKILL.md", &new), ("c/SKILL.md", &new)]);
    assert_has(&import(admin, "", archive.clone()).await.body["detail"], "named a, b.");
    assert_eq!(import(admin, "?replace_only=a", archive.clone()).await.status, 409);

    let plan = admin.request(Method::POST, "/admin/skills/plan").body(archive.clone());
    let plan = admin.send(plan).await.ok();
    assert_eq!(
        (json!(column(&plan["taken"], "name")), &plan["new"]),
        (json!(["a", "b"]), &json!(["c"]))
    );
    import(admin, "?replace_only=a&keep=b", archive).await.ok();
    let skills = admin.get("/admin/skills").await.ok();
    assert_eq!(column(&skills["items"], "description")[..3], ["New", "Old", "New"]);
}

#[tokio::test]
async fn a_skill_names_the_packages_that_it_lacks_and_runs_once_it_has_them() {
    let (site, index) = (Site::with_commands().await, Index::start().await);
    site.admin.change_settings(json!({ "packages": index.settings() })).await;
    index.add_wheel("greet", "WORD = 'hello'", &[], &index);
    index.add_wheel("wave", "", &[], &index);
    let files = [
        ("s/SKILL.md", &*manifest("Greets")),
        ("s/requirements.txt", "# Needed\r\n--no-index\r\nWave>=1 # new enough\r\n"),
        (
            "s/scripts/run.py",
            "import json, openpyxl, greet\nfrom own import part\nprint(greet.WORD)",
        ),
        ("s/scripts/own/part.py", "def later():\n    import cv2"),
    ];
    let skill = import(&site.admin, "", zip_of(&files)).await.ok()["items"][0]["id"].take();
    let needs = format!("/admin/skills/{}/needs", skill.as_str().unwrap());
    let lacking = json!({ "listed": ["Wave>=1"], "guessed": ["greet", "opencv-python-headless"] });
    assert_eq!(site.admin.get(&needs).await.ok(), lacking);

    set_python(&site, "Wave>=1\ngreet").await;
    assert_eq!(
        site.admin.get(&needs).await.ok(),
        json!({ "listed": [], "guessed": ["opencv-python-headless"] })
    );
    let call = json!({ "skill": "s", "script": "scripts/run.py" });
    assert_eq!(
        site.output(&site.admin.new_chat().await, "run_skill_script", call).await,
        "hello\n"
    );
}

#[tokio::test]
async fn a_large_skill_comes_and_goes_in_pieces_and_edits_at_once_both_stay() {
    let site = Site::start().await;
    let (admin, long) = (&site.admin, String::from_iter((0..300_000).map(|it| format!("{it} "))));
    let (manifest, names) =
        (manifest("Large"), Vec::from_iter((0..990).map(|it| format!("a/{it}"))));
    let mut files = vec![("a/SKILL.md", &*manifest), ("a/long.txt", &long)];
    files.extend(names.iter().map(|name| (&**name, "")));
    let skill = import(admin, "", zip_of(&files)).await.ok()["items"][0]["id"].take();
    let skill = format!("/admin/skills/{}", skill.as_str().unwrap());
    let put = async |name| admin.put_bytes(&format!("{skill}/files/{name}"), "x").await.ok();
    tokio::join!(put("one"), put("two"));
    assert_eq!(admin.get(&skill).await.ok()["files"].as_array().unwrap().len(), 994);
    assert_eq!(admin.get(&format!("{skill}/text/long.txt")).await.ok()["text"], long);
    admin.delete(&skill).await.ok();

    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    let sql = "SELECT 1 FROM skill_chunks WHERE bundle NOT IN (SELECT bundle FROM skills)";
    assert!(!db.prepare(sql).unwrap().exists([]).unwrap());
    let metrics = admin.get("/admin/metrics").await.text();
    let most = metrics.lines().find_map(|it| it.strip_prefix("bulkhead_largest_write_rows "));
    assert!(most.unwrap().parse::<u32>().unwrap() < 500, "{most:?}");
}
