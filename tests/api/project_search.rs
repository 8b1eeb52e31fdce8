//! Finding a project's passages by meaning, citing them, and what else a project takes in.

use bulkhead_tests::samples::{made_by_python, zip_of};
use bulkhead_tests::{Client, FakeEmbedder, Site, assert_has, eventually};
use serde_json::{Value, json};

const POLICY: &str = "Report a missing notebook to the help desk.";

struct Project {
    site: Site,
    path: String,
    chat: String,
}

impl Project {
    async fn start() -> Self {
        let site = Site::start().await;
        let id = site.admin.post("/projects", json!({ "name": "Rules" })).await.id();
        let chat = site.admin.post("/chats", json!({ "model": "fake/fake-model", "project": id }));
        Self { chat: chat.await.id(), path: format!("/projects/{id}"), site }
    }

    async fn put(
        &self,
        place: &str,
        contents: impl Into<reqwest::Body>,
    ) -> bulkhead_tests::Response {
        self.site.admin.put_bytes(&format!("{}/{place}", self.path), contents).await
    }

    async fn names(&self) -> Value {
        let view = self.site.admin.get(&self.path).await.ok();
        view["documents"].as_array().unwrap().iter().map(|it| it["name"].clone()).collect()
    }

    async fn search(&self, query: &str) -> Value {
        self.site.call(&self.chat, "project_search", json!({ "query": query })).await
    }

    async fn read(&self, arguments: Value) -> Value {
        self.site.call(&self.chat, "project_read", arguments).await
    }
}

async fn indexing_until(viewer: &Client, project: &str, is_so: impl Fn(&Value) -> bool) -> Value {
    let look = async || Some(viewer.get(project).await.ok()["indexing"].take()).filter(&is_so);
    eventually("the indexing", look).await
}

async fn indexed(viewer: &Client, project: &str) -> Value {
    indexing_until(viewer, project, |it| it["done"] == it["total"]).await
}

#[tokio::test]
async fn a_question_in_other_words_finds_its_passage_in_this_project_at_its_owners_cost() {
    let (project, embedder) = (Project::start().await, FakeEmbedder::start(100).await);
    let (admin, olga) = (&project.site.admin, project.site.admin.add_user("olga").await);
    // More passages than get a second look, and the one that answers deep among them.
    let filler = |lines: std::ops::Range<u32>| -> String {
        lines.map(|line| format!("item{line} {}\n", "- ".repeat(380))).collect()
    };
    project
        .put("documents/long.txt", format!("{}{POLICY}\n{}", filler(0..700), filler(700..900)))
        .await
        .ok();
    project.put("documents/codes.txt", "Form ZX81 is for parking.").await.ok();
    let others =
        format!("/projects/{}", olga.post("/projects", json!({ "name": "Hers" })).await.id());
    olga.put_bytes(&format!("{others}/documents/hers.txt"), "stolen laptop").await.ok();
    assert_eq!(admin.get(&project.path).await.ok()["indexing"], Value::Null);
    assert_has(&project.search("stolen laptop").await["output"], "Nothing was found");

    admin.use_embeddings(&embedder.base_url, "small").await;
    assert_eq!(indexed(admin, &project.path).await["total"], 901);
    indexed(&olga, &others).await;
    let found = project.search("stolen laptop").await;
    assert_eq!(found["citations"][0]["part"], 700, "{found}");
    assert_has(&found["output"], POLICY);
    assert!(!found.to_string().contains("hers.txt") && !found.to_string().contains("keywords"));
    assert_eq!(project.search("zx81").await["citations"][0]["document"], "codes.txt");

    let spent = olga.get("/me/usage").await.ok()["models"].take();
    assert_eq!(
        (&spent[0]["key"], &spent[0]["input_tokens"]),
        (&json!("meaning/small"), &json!(10))
    );
    let all = admin.get("/admin/usage").await.ok()["models"].take();
    let all = all.as_array().unwrap().iter().find(|it| it["key"] == "meaning/small").unwrap();
    assert_eq!(all["input_tokens"], 10 * embedder.state().texts);
}

#[tokio::test]
async fn the_index_follows_the_model_and_a_failure_leaves_keywords_and_says_so() {
    let (mut project, embedder) = (Project::start().await, FakeEmbedder::start(64).await);
    let (admin, path) = (project.site.admin.clone(), project.path.clone());
    admin.use_embeddings(&embedder.base_url, "small").await;
    embedder.state().refused = Some("poison");
    project.put("documents/a.txt", "poison").await.ok();
    project.put("documents/b.txt", POLICY).await.ok();
    let partly =
        indexing_until(&admin, &path, |it| it["done"] == 1 && it["problem"].is_string()).await;
    assert_has(&partly["problem"], "out of order");
    let found = project.search("stolen laptop").await["output"].take();
    assert_has(&found, POLICY);
    assert_has(&found, "So far 1 of 2 passages");

    embedder.state().refused = Some("");
    let found = project.search("help desk").await["output"].take();
    assert_has(&found, POLICY);
    assert_has(&found, "Only keywords were matched");

    embedder.state().refused = None;
    project.site.instance.restart().await;
    assert_eq!(indexed(&admin, &path).await["problem"], Value::Null);
    assert_eq!(embedder.state().texts, 3, "nothing is embedded twice");

    admin.change_settings(json!({ "task_models": { "embedding": "meaning/large" } })).await;
    assert_eq!(indexed(&admin, &path).await["model"], "meaning/large");
    assert_eq!(embedder.state().texts, 5);

    // Another model under the same name.
    embedder.state().dimensions = 128;
    project.search("anything").await;
    indexed(&admin, &path).await;
    assert_eq!(project.search("stolen laptop").await["citations"][0]["document"], "b.txt");
}

#[tokio::test]
async fn a_document_that_fails_after_it_was_charged_waits_and_no_member_sees_the_owners_budget() {
    let (project, embedder) = (Project::start().await, FakeEmbedder::start(64).await);
    let (admin, path) = (&project.site.admin, &project.path);
    admin.use_embeddings(&embedder.base_url, "small").await;
    embedder.state().refused = Some("poison");
    // Its first batch takes two requests, of which the second fails.
    let filler = format!("{}\n", "word ".repeat(90)).repeat(90);
    project.put("documents/a.txt", filler + "poison").await.ok();
    let file = project.site.instance.data_dir().join("panel/bulkhead.db");
    let db = rusqlite::Connection::open(file).unwrap();
    let sql = "SELECT 1 FROM project_indexing WHERE next_try > unixepoch()";
    eventually("a pause", async || db.prepare(sql).unwrap().exists([]).unwrap().then_some(()))
        .await;
    let charged = embedder.state().texts;
    let done = admin.get(path).await.ok()["indexing"]["done"].as_u64().unwrap();
    project.put("documents/b.txt", POLICY).await.ok();
    indexing_until(admin, path, |it| it["done"] == done + 1).await;
    assert_eq!(embedder.state().texts, charged + 1);

    admin.delete(&format!("{path}/documents/a.txt")).await.ok();
    admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "tokens": 9 } }))
        .await
        .ok();
    project.put("documents/c.txt", POLICY).await.ok();
    let stopped = indexing_until(admin, path, |it| it["problem"].is_string()).await;
    assert_has(&stopped["problem"], "The budget of the project's owner");
}

#[tokio::test]
async fn a_citation_names_its_page_and_opens_its_passage() {
    let project = Project::start().await;
    let code = "import weasyprint
pages = ['Welcome aboard, all of you, to the harbour and to its many piers.', 'Mooring costs forty euros for every night that a boat stays.']
html = ''.join(f'<p style=\"break-after: page\">{page}</p>' for page in pages)
weasyprint.HTML(string=html).write_pdf(out)";
    project.put("documents/2027/fees (new).pdf", made_by_python(code).await).await.ok();
    let found = project.search("mooring").await;
    assert_has(
        &found["output"],
        "[fees (new).pdf, p. 2](/project/2027/fees%20%28new%29.pdf#part=2)",
    );
    assert_eq!(
        (&found["citations"][0]["part"], &found["citations"][0]["page"]),
        (&json!(2), &json!(2))
    );

    let passage = format!("{}/passages/2027/fees%20%28new%29.pdf", project.path);
    for place in ["part=2", "page=2"] {
        let opened = project.site.admin.get(&format!("{passage}?{place}")).await.ok();
        assert_eq!(
            opened["text"].as_str().unwrap().trim(),
            "Mooring costs forty euros for every night that a boat stays."
        );
    }
    assert_eq!(project.site.admin.get(&format!("{passage}?page=3")).await.status, 404);
    let read = project.read(json!({ "path": "2027/fees (new).pdf", "page": 2 })).await;
    assert!(read["output"].as_str().unwrap().starts_with("--- PDF page 2 ---\nMooring"));
    assert_eq!(read["citations"], found["citations"]);
}

#[tokio::test]
async fn a_model_that_sees_looks_at_a_picture_or_a_page() {
    let project = Project::start().await;
    let blank = |format| {
        format!("from PIL import Image\nImage.new('RGB', (90, 60), 'teal').save(out, '{format}')")
    };
    for (name, format) in [("logo.png", "PNG"), ("scan.tif", "TIFF"), ("scan.pdf", "PDF")] {
        project.put(&format!("documents/{name}"), made_by_python(&blank(format)).await).await.ok();
    }
    let page = json!({ "path": "scan.pdf", "as_image": true });
    project.site.set_model(&project.site.fake_id, json!({ "vision": false })).await;
    assert_has(&project.read(page.clone()).await["output"], "cannot see images");

    project.site.set_model(&project.site.fake_id, json!({ "vision": true })).await;
    for (seen, call) in
        (1..).zip([json!({ "path": "logo.png" }), json!({ "path": "scan.tif" }), page])
    {
        let result = project.read(call).await;
        assert_eq!(result["images"].as_array().unwrap().len(), 1, "{result}");
        assert_eq!(
            json!(project.site.last_prompt()).to_string().matches("data:image/").count(),
            seen
        );
    }
}

#[tokio::test]
async fn folders_and_zips_become_documents_that_commands_see_in_place() {
    let project = Project::start().await;
    let (site, admin) = (&project.site, &project.site.admin);
    admin.change_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await;
    let files = [
        ("top/it/守则.txt", POLICY),
        ("top\\a.txt", "A"),
        ("top/../../up", ""),
        ("__MACOSX/._a", ""),
        ("top/.DS_Store", ""),
    ];
    let unpacked = project.put("archives/rules", zip_of(&files)).await.ok();
    assert_eq!(unpacked, json!({ "added": 2, "skipped": ["../../up"] }));
    project.put("documents/rules2.txt", "Beside it").await.ok();
    assert_eq!(project.names().await, json!(["rules/a.txt", "rules/it/守则.txt", "rules2.txt"]));
    assert_has(&project.search("help desk").await["output"], "\"rules/it/守则.txt\", part 1");
    assert_eq!(
        project.read(json!({ "path": "/project/rules/it/" })).await["output"]
            .as_str()
            .unwrap()
            .lines()
            .count(),
        1
    );
    let command = json!({ "command": "cat /project/rules/it/*" });
    assert_eq!(site.call(&project.chat, "run_command", command).await["output"], POLICY);

    for name in ["rules/it", "rules2.txt/inside"] {
        assert_has(
            &project.put(&format!("documents/{name}"), "x").await.body["detail"],
            "both a file and a folder",
        );
    }
    assert_has(&project.put("archives/bad", "no zip").await.body["detail"], "not a zip archive");
    admin.delete(&format!("{}/documents/rules", project.path)).await.ok();
    assert_eq!(project.names().await, json!(["rules2.txt"]));

    let names = Vec::from_iter((0..1001).map(|number| format!("{number}.txt")));
    let many = Vec::from_iter(names.iter().map(|name| (&**name, "x")));
    assert_has(
        &project.put("archives/many", zip_of(&many)).await.body["detail"],
        "over 1000 files",
    );
    assert_eq!(project.put("archives/many", zip_of(&many[..210])).await.ok()["added"], 210);
}
