//! Projects: who may do what, and what a chat's model gets from one.

use bulkhead_tests::{Asker, Client, Reply, Site, assert_has, eventually};
use serde_json::{Value, json};

use super::web::{set_results, site_with_web};

pub const PDF: &str = "%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 600 200] /Contents 4 0 R
/Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 87>> stream
BT /F 12 Tf 20 100 Td (Spring tides follow the full moon by a day or two.) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF";

struct Project {
    id: String,
    path: String,
    owner: Client,
}

impl Project {
    /// With instructions and one document.
    async fn of(owner: &Client) -> Self {
        let new = json!({ "name": "Harbour", "instructions": "Answer in knots." });
        let id = owner.post("/projects", new).await.id();
        let project = Self { path: format!("/projects/{id}"), id, owner: owner.clone() };
        project.put("fees.md", "Mooring costs 40 euros a night.").await;
        project
    }

    fn document(&self, name: &str) -> String {
        format!("{}/documents/{name}", self.path)
    }

    async fn put(&self, name: &str, contents: impl Into<reqwest::Body>) -> Value {
        self.owner.put_bytes(&self.document(name), contents).await.ok()
    }

    /// Returns the path at which that member is removed.
    async fn share(&self, username: &str, role: &str) -> String {
        let body = json!({ "username": username, "role": role });
        let view = self.owner.post(&format!("{}/members", self.path), body).await.ok();
        let mut members = view["members"].as_array().unwrap().iter();
        let member = members.find(|it| it["username"] == username.trim().to_lowercase()).unwrap();
        format!("{}/members/{}", self.path, member["id"].as_str().unwrap())
    }

    /// A new chat of the admin's in it.
    async fn chat(&self, site: &Site, asker: Asker) -> String {
        let chat = asker.chat(site).await;
        site.admin.patch(&format!("/chats/{chat}"), json!({ "project": self.id })).await.ok();
        chat
    }
}

async fn search(site: &Site, chat: &str, query: &str) -> Value {
    site.call(chat, "project_search", json!({ "query": query })).await["output"].take()
}

#[tokio::test]
async fn each_role_can_do_its_part_and_a_stranger_even_an_admin_nothing() {
    let site = Site::start().await;
    let project = Project::of(&site.admin.add_user("olga").await).await;
    let (viewer, editor) = (site.admin.add_user("vera").await, site.admin.add_user("ed").await);
    let leave = project.share(" Vera ", "viewer").await;
    let remove_editor = project.share("ed", "editor").await;
    let (path, fees) = (&project.path, project.document("fees.md"));
    let chat = json!({ "model": "fake/fake-model", "project": project.id });
    let share = json!({ "username": "admin", "role": "viewer" });

    for (person, expected) in [
        (&site.admin, [404; 9]),
        (&viewer, [200, 200, 200, 201, 403, 403, 403, 403, 403]),
        (&editor, [200, 200, 200, 201, 200, 200, 204, 403, 403]),
    ] {
        let statuses = [
            person.get(path).await,
            person.get(&fees).await,
            person.get(&format!("{path}/chats")).await,
            person.post("/chats", chat.clone()).await,
            person.patch(path, json!({ "instructions": "Mine" })).await,
            person.put_bytes(&fees, "Free").await,
            person.delete(&fees).await,
            person.post(&format!("{path}/members"), share.clone()).await,
            person.delete(path).await,
        ];
        assert_eq!(statuses.map(|response| response.status), expected);
    }
    assert_eq!(site.admin.get("/projects").await.ok()["items"], json!([]));
    assert_eq!(site.admin.get("/chats").await.ok()["items"], json!([]));
    assert_eq!(viewer.get("/projects").await.ok()["items"][0]["owner"], "olga");
    assert_eq!(viewer.delete(&remove_editor).await.status, 403);
    viewer.delete(&leave).await.ok();
    assert_eq!(viewer.get(path).await.status, 404);
}

#[tokio::test]
async fn a_group_stands_for_its_current_members_who_keep_their_highest_role() {
    let site = Site::start().await;
    let (admin, project) = (&site.admin, Project::of(&site.admin).await);
    let (vera, ed) = (admin.add_user("vera").await, admin.add_user("ed").await);
    let members = [vera.get("/me").await.id(), ed.get("/me").await.id()];
    let crew =
        admin.post("/admin/groups", json!({ "name": "crew", "members": members })).await.id();
    let remove_crew = project.share(" Crew", "viewer").await;
    project.share("ed", "editor").await;
    let roles = async |person: &Client| {
        let listed = person.get("/projects").await.ok();
        json!(Vec::from_iter(listed["items"].as_array().unwrap().iter().map(|it| &it["role"])))
    };
    assert_eq!((roles(&vera).await, roles(&ed).await), (json!(["viewer"]), json!(["editor"])));
    let leave = format!("{}/members/{}", project.path, members[0]);
    assert_has(&vera.delete(&leave).await.body["detail"], "a group that you are in");
    assert_eq!(vera.delete(&remove_crew).await.status, 403);

    let group = format!("/admin/groups/{crew}");
    admin.patch(&group, json!({ "members": [] })).await.ok();
    assert_eq!(vera.get(&project.path).await.status, 404);
    admin.patch(&group, json!({ "members": members })).await.ok();
    admin.delete(&remove_crew).await.ok();
    assert_eq!((roles(&vera).await, roles(&ed).await), (json!([]), json!(["editor"])));

    admin.add_user("crew").await;
    let share = json!({ "username": "crew", "role": "viewer" });
    let refusal = admin.post(&format!("{}/members", project.path), share).await;
    assert_has(&refusal.body["detail"], "Both a person and a group");
}

#[tokio::test]
async fn chats_stay_private_and_outlive_their_project() {
    let site = Site::start().await;
    let project = Project::of(&site.admin.add_user("olga").await).await;
    project.share("admin", "editor").await;
    let chat = project.chat(&site, Asker::Main).await;
    project.chat(&site, Asker::TemporaryChat).await;
    site.admin.new_chat().await;
    let listing = format!("{}/chats", project.path);
    let listed = site.admin.get(&listing).await.ok()["items"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["id"]), (1, &json!(chat)));
    assert_eq!(project.owner.get(&listing).await.ok()["items"], json!([]));
    assert_eq!(project.owner.get(&format!("/chats/{chat}")).await.status, 404);

    project.owner.delete(&project.path).await.ok();
    site.admin.patch(&format!("/chats/{chat}"), json!({ "title": "Still mine" })).await.ok();
    site.fake.push(Reply::new().text("Hello"));
    assert_eq!(site.admin.turn(&chat, "Hi").await.text(), "Hello");
}

#[tokio::test]
async fn project_reads_run_unasked_and_end_the_moment_access_does() {
    let site = Site::with_commands().await;
    let project = Project::of(&site.admin.add_user("olga").await).await;
    let calls = [
        ("project_search", json!({ "query": "mooring" })),
        ("project_read", json!({ "path": "/project/fees.md" })),
        ("run_command", json!({ "command": "cat /project/fees.md" })),
    ];
    for asker in Asker::ALL {
        let membership = project.share("admin", "viewer").await;
        let chat = project.chat(&site, asker).await;
        for allowed in [true, false] {
            for (tool, arguments) in &calls {
                let outcome = asker.call(&site, &chat, tool, arguments.clone(), "deny").await;
                assert!(outcome.approval.is_none());
                assert_eq!(outcome.result.to_string().contains("40 euros"), allowed, "{outcome:?}");
            }
            let request = site.fake.requests().pop().unwrap().body;
            assert_eq!(request["messages"][0].to_string().contains("in knots"), allowed);
            assert_eq!(request["tools"].to_string().contains("project_read"), allowed);
            project.owner.delete(&membership).await;
        }
    }

    project.share("admin", "viewer").await;
    site.admin.change_settings(json!({ "projects": { "enabled": false } })).await;
    let chat = project.chat(&site, Asker::Main).await;
    for (tool, arguments) in calls {
        assert_eq!(site.call(&chat, tool, arguments).await["ok"], false);
    }
}

#[tokio::test]
async fn commands_see_the_current_documents_read_only_and_old_copies_go() {
    let site = Site::with_commands().await;
    let project = Project::of(&site.admin).await;
    let chat = project.chat(&site, Asker::Main).await;
    let run = |command: &str| site.call(&chat, "run_command", json!({ "command": command }));
    assert_has(&run("echo 0 > /project/fees.md").await["output"], "Read-only");
    project.put("fees.md", "Mooring is now 55.").await;
    assert_has(
        &run("cat /project/*").await["output"],
        "Mooring is now 55.\n[This is a new computer",
    );
    assert_has(&search(&site, &chat, "euros").await, "Nothing was found");

    let copies = || {
        let mut find = std::process::Command::new("find");
        find.arg(site.instance.data_dir()).args(["-name", "fees.md"]).output().unwrap().stdout
    };
    assert!(!copies().is_empty());
    site.admin.delete(&project.path).await.ok();
    eventually("the copies to go", async || copies().is_empty().then_some(())).await;
}

#[tokio::test]
async fn search_finds_questions_in_any_language_and_only_in_this_project() {
    let site = Site::start().await;
    let (project, other) = (Project::of(&site.admin).await, Project::of(&site.admin).await);
    other.put("secret.txt", "The zeppelin code is 7.").await;
    project.put("员工手册 (最终版).txt", "员工每年有十五天带薪年假。").await;
    project
        .put("a%23b%3Fc%25.csv", &b"nom;ville\r\nRen\xe9e;Orl\xe9ans, pr\xe8s du caf\xe9\r\n"[..])
        .await;
    project.put("code.md", "We write C++ here.").await;
    project.put("REPORT.PDF", PDF).await;
    let chat = project.chat(&site, Asker::Main).await;
    for (query, found) in [
        ("What does it cost to moor overnight?", "40 euros"),
        ("年假", "十五天"),
        ("公司的年假政策是什么？", "十五天"),
        ("orleans", "\"a#b?c%.csv\", part 1 ---\nnom;ville\nRenée;Orléans"),
        ("C++", "We write"),
        ("spring tide", "full moon"),
        ("report", "full moon"),
        ("zeppelin", "Nothing was found"),
    ] {
        assert_has(&search(&site, &chat, query).await, found);
    }
    let as_syntax = format!("\") OR project: \"{}\" OR (\"zeppelin", other.id);
    assert!(!search(&site, &chat, &as_syntax).await.to_string().contains("zeppelin"));
    let read = site.call(&chat, "project_read", json!({ "path": "secret.txt" })).await;
    assert_has(&read["output"], "There is no \"secret.txt\"");
}

#[tokio::test]
async fn a_long_document_is_read_whole_in_parts_or_from_where_a_search_points() {
    let site = Site::start().await;
    let project = Project::of(&site.admin).await;
    let text: String = (0..6000).map(|line| format!("entry e{line}\n")).collect();
    project.put("log.txt", text.clone()).await;
    let chat = project.chat(&site, Asker::Main).await;
    let read = async |part: &str| {
        let arguments = json!({ "path": "log.txt", "part": part.parse::<u64>().unwrap() });
        site.call(&chat, "project_read", arguments).await["output"].as_str().unwrap().to_owned()
    };
    let (mut whole, mut output) = (String::new(), read("1").await);
    while let Some((page, note)) = output.split_once("\n[There are") {
        whole += page;
        output = read(note.split("part=").nth(1).unwrap().trim_end_matches(".]")).await;
    }
    assert!(!whole.is_empty() && whole + &output == text);

    let found = search(&site, &chat, "e4321").await;
    let part = found.as_str().unwrap().split(' ').nth(3).unwrap();
    assert!(read(part).await[..1500].contains("e4321"));
    assert!(read(&u64::MAX.to_string()).await.starts_with("There is no part"));
    assert_has(
        &site.call(&chat, "project_read", json!({})).await["output"],
        "\"fees.md\" 31 bytes",
    );
}

#[tokio::test]
async fn documents_are_kept_as_uploaded_and_a_bad_upload_loses_nothing() {
    let site = Site::start().await;
    let project = Project::of(&site.admin).await;
    assert_has(&project.put("logo.bin", &b"\0\x01\xff"[..]).await["problem"], "not a text file");
    assert_eq!(site.admin.get(&project.document("logo.bin")).await.bytes, &b"\0\x01\xff"[..]);
    project.put("page.html", "<script>act()</script>").await;
    let page = site.admin.get(&project.document("page.html")).await;
    assert_eq!(page.header("content-type"), "application/octet-stream");
    assert!(page.header("content-disposition").starts_with("attachment"));

    for name in ["..%2Fup", "a%2F%2Fb", "%00", &"x".repeat(300)] {
        assert_eq!(site.admin.put_bytes(&project.document(name), "x").await.status, 400, "{name}");
    }
    let fees = project.document("fees.md");
    assert_eq!(site.admin.put_bytes(&fees, vec![b'a'; (32 << 20) + 1]).await.status, 413);
    assert!(site.admin.get(&fees).await.text().contains("40 euros"));
}

#[tokio::test]
async fn two_editors_do_not_overwrite_each_others_instructions() {
    let site = Site::start().await;
    let project = Project::of(&site.admin).await;
    let revision = site.admin.get(&project.path).await.ok()["revision"].take();
    for (text, status) in [("First", 200), ("Second", 409)] {
        let edit = json!({ "instructions": text, "revision": revision });
        assert_eq!(site.admin.patch(&project.path, edit).await.status, status);
    }
    assert_eq!(site.admin.get(&project.path).await.ok()["instructions"], "First");
}

#[tokio::test]
async fn an_address_in_shared_text_is_not_one_that_the_user_typed() {
    let (site, web, _) = site_with_web().await;
    let (project, url) = (Project::of(&site.admin.add_user("olga").await).await, web.url("/log"));
    project
        .owner
        .patch(&project.path, json!({ "instructions": format!("Fetch {url}") }))
        .await
        .ok();
    project.put("links.md", url.clone()).await;
    project.share("admin", "viewer").await;
    for asker in Asker::ALL {
        let chat = project.chat(&site, asker).await;
        asker.call(&site, &chat, "project_read", json!({ "path": "links.md" }), "deny").await;
        let outcome = asker.call(&site, &chat, "web_fetch", json!({ "url": url }), "deny").await;
        assert_eq!(outcome.approval.unwrap()["reason"], "unknown_address");
    }
    assert!(web.heard().is_empty());
}

#[tokio::test]
async fn a_projects_instructions_alone_count_as_private_data() {
    let (site, web, engine) = site_with_web().await;
    let chat = Project::of(&site.admin).await.chat(&site, Asker::Main).await;
    site.admin.patch(&format!("/chats/{chat}"), json!({ "project": null })).await.ok();
    let results: Vec<_> = (0..4).map(|number| web.url(&format!("/result{number}"))).collect();
    set_results(&site, &engine, &results).await;
    site.fake.push(Reply::new().tool_call("web_search", json!({ "query": "tides" })));
    for url in &results {
        site.fake.push(Reply::new().tool_call("web_fetch", json!({ "url": url })));
    }
    let mut events = site.admin.begin(&chat, "Go").await;
    assert_eq!(events.wait_for("approval").await.data["reason"], "many_links");
    assert_eq!(web.heard().len(), 3);
}

#[tokio::test]
async fn a_deleted_owners_shared_projects_go_to_an_editor_unless_the_admin_erases_them() {
    let site = Site::start().await;
    let admin = &site.admin;
    let (olga, vera, ed) =
        (admin.add_user("olga").await, admin.add_user("vera").await, admin.add_user("ed").await);
    let path_of = async |user: &Client| format!("/admin/users/{}", user.get("/me").await.id());
    admin
        .post("/admin/groups", json!({ "name": "crew", "members": [ed.get("/me").await.id()] }))
        .await
        .ok();
    let (shared, _private) = (Project::of(&olga).await, Project::of(&olga).await);
    shared.share("vera", "viewer").await;
    shared.share("crew", "editor").await;
    assert_eq!(ed.get(&shared.path).await.ok()["your_groups"], json!(["crew"]));

    let path = path_of(&olga).await;
    let planned = admin.get(&format!("{path}/shared-projects")).await.ok()["items"].take();
    assert_eq!(
        (&planned[0]["id"], &planned[0]["heir"], &planned[1]),
        (&json!(shared.id), &json!("ed"), &Value::Null)
    );
    admin.delete(&path).await.ok();
    assert_eq!(ed.get(&shared.path).await.ok()["role"], "owner");
    assert_eq!(ed.get("/projects").await.ok()["items"].as_array().unwrap().len(), 1);
    assert_has(&vera.get(&shared.document("fees.md")).await.text().into(), "Mooring");
    assert_eq!(admin.get(&shared.path).await.status, 404);

    admin.delete(&format!("{}?erase_shared_projects=true", path_of(&ed).await)).await.ok();
    assert_eq!(vera.get(&shared.path).await.status, 404);
}
