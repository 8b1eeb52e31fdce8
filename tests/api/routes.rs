//! Every operation in the OpenAPI document, tried by everyone who must be refused.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bulkhead_tests::{Client, Reply, Site, within};
use serde_json::{Value, json};

/// A line for each operation: who may use it, and a request with the names of `World::ids`.
///
/// - `anyone` needs no login, and `user` needs one.
/// - `owner` is 404 for other users and for admins.
/// - `shared` is 404 for other users; admins have their own side of it.
/// - `admin` is 403 for users, and is in the audit log unless it only reads.
/// - `admin-only-refused` is not tried as an admin, since it would dial out.
///
/// Whoever may use an operation tries it last, in this order, so deletions come at the end.
const EXPECTED: &str = "
    anyone GET /health
    anyone GET /ready
    anyone GET /openapi.json
    anyone GET /session
    anyone GET /logo
    anyone GET /manifest
    anyone POST /setup
    anyone POST /signup
    anyone POST /signup/check
    anyone POST /login
    anyone POST /logout
    anyone POST /sso/start
    anyone GET /sso/callback
    anyone GET /mcp-client

    user GET /me
    user PATCH /me/preferences
    user POST /me/password
    user POST /me/totp
    user POST /me/totp/confirm
    user POST /me/totp/recovery-codes
    user POST /me/totp/off
    user POST /me/sso/connect
    user POST /me/sso/disconnect
    user GET /me/logins
    user GET /me/tokens
    user POST /me/tokens
    user GET /me/credentials
    user POST /me/credentials
    user GET /me/usage
    user GET /me/usage.csv
    user GET /me/allowances
    user GET /me/model-allowances
    user GET /me/reads
    user GET /me/storage
    user GET /me/waiting
    user POST /me/import
    user GET /me/import
    user GET /me/memory
    user POST /me/memory
    user GET /me/prompts
    user POST /me/prompts
    user POST /transcriptions
    user GET /models
    user GET /chats
    user POST /chats
    user GET /shares
    user GET /projects
    user POST /projects
    user GET /schedules
    user POST /schedules
    user GET /skills
    user GET /mcp-servers
    user POST /mcp-sign-in

    owner GET /chats/{chat}
    owner PATCH /chats/{chat}
    owner GET /chats/{chat}/events
    owner GET /chats/{chat}/export?format=json
    owner GET /chats/{chat}/messages?last={message}
    owner GET /chats/{chat}/messages/{message}/parts/{part}
    owner POST /chats/{chat}/messages
    owner POST /chats/{chat}/regenerate
    owner POST /chats/{chat}/continue
    owner POST /chats/{chat}/compare
    owner POST /chats/{chat}/keep
    owner POST /chats/{chat}/branch
    owner POST /chats/{chat}/stop
    owner GET /chats/{chat}/images/{image}
    owner GET /chats/{chat}/files
    owner GET /chats/{chat}/files/{file}
    owner PUT /chats/{chat}/files/{file}
    owner GET /chats/{chat}/text/{file}
    owner PUT /chats/{chat}/text/{file}
    owner GET /chats/{chat}/preview/{file}
    owner GET /chats/{chat}/printed/{file}
    owner GET /chats/{chat}/terminal
    owner PUT /chats/{chat}/previews/{viewer}
    owner GET /chats/{chat}/previews/{viewer}/frame
    owner POST /chats/{chat}/workspace/folders
    owner POST /chats/{chat}/workspace/move
    owner POST /chats/{chat}/workspace/copy
    owner POST /chats/{chat}/workspace/extract
    owner GET /chats/{chat}/workspace/zip
    owner GET /chats/{chat}/workspace/history
    owner GET /chats/{chat}/workspace/changes
    owner GET /chats/{chat}/workspace/diff
    owner GET /chats/{chat}/workspace/age
    owner POST /chats/{chat}/workspace/free
    owner POST /chats/{chat}/undo
    owner POST /chats/{chat}/revert
    owner GET /chats/{chat}/shares
    owner GET /chats/{chat}/shares/preview
    owner POST /chats/{chat}/shares
    owner GET /shares/{share}
    owner PATCH /shares/{share}
    owner GET /shares/{share}/files/{file}
    owner GET /shares/{share}/images/{drawn}
    owner POST /shares/{share}/continue
    owner DELETE /shares/{share}
    owner POST /approvals/{approval}
    owner GET /projects/{project}
    owner PATCH /projects/{project}
    owner GET /projects/{project}/chats
    owner GET /projects/{project}/documents/{file}
    owner GET /projects/{project}/passages/{file}
    owner PUT /projects/{project}/documents/{file}
    owner PUT /projects/{project}/archives/{file}
    owner POST /projects/{project}/members
    owner PUT /projects/{project}/setup
    owner PUT /projects/{project}/everyone
    owner DELETE /projects/{project}/everyone
    owner PUT /schedules/{schedule}
    owner POST /schedules/{schedule}/run
    owner DELETE /schedules/{schedule}
    shared PATCH /mcp-servers/{server}/connection
    shared POST /mcp-servers/{server}/sign-in

    admin GET /admin/metrics
    admin GET /admin/settings
    admin PATCH /admin/settings
    admin GET /admin/sandbox
    admin GET /admin/users
    admin POST /admin/users
    admin PATCH /admin/users/{user}
    admin POST /admin/users/{user}/reset
    admin GET /admin/users/{user}/chats
    admin GET /admin/users/{user}/shared-projects
    admin GET /admin/chats/{chat}
    admin GET /admin/chats/{chat}/messages/{message}/parts/{part}
    admin GET /admin/chats/{chat}/images/{image}
    admin GET /admin/audit
    admin GET /admin/audit.csv
    admin GET /admin/usage
    admin GET /admin/usage.csv
    admin GET /admin/limits
    admin PUT /admin/limits
    admin GET /admin/model-access
    admin PUT /admin/model-access
    admin GET /admin/model-caps
    admin PUT /admin/model-caps
    admin PUT /admin/logo
    admin DELETE /admin/logo
    admin GET /admin/storage
    admin GET /admin/retention?days=30
    admin GET /admin/groups
    admin POST /admin/groups
    admin PATCH /admin/groups/{group}
    admin GET /admin/invitations
    admin POST /admin/invitations
    admin GET /admin/sso
    admin PUT /admin/sso
    admin GET /admin/providers
    admin POST /admin/providers
    admin PATCH /admin/providers/{provider}
    admin PUT /admin/providers/{provider}/model
    admin GET /admin/providers/presets
    admin POST /admin/providers/models
    admin POST /admin/providers/test
    admin-only-refused POST /admin/providers/find-local
    admin GET /admin/known-models
    admin POST /admin/known-models/apply
    admin-only-refused POST /admin/known-models/refresh
    admin GET /admin/search-engine
    admin PUT /admin/search-engine
    admin POST /admin/search-engine/test
    admin GET /admin/python
    admin PUT /admin/python
    admin POST /admin/python/cancel
    admin GET /admin/connections
    admin GET /admin/packages
    admin GET /admin/package-cache
    admin DELETE /admin/package-cache
    admin GET /admin/credentials
    admin POST /admin/credentials
    admin DELETE /admin/credentials/{site_credential}
    admin GET /admin/host-folders
    admin GET /admin/mcp-servers
    admin POST /admin/mcp-servers
    admin POST /admin/mcp-servers/import
    admin GET /admin/mcp-servers/{server}
    admin PATCH /admin/mcp-servers/{server}
    admin GET /admin/mcp-servers/{server}/log
    admin POST /admin/mcp-servers/{server}/restart
    admin PATCH /admin/mcp-servers/{server}/tools
    admin GET /admin/skills
    admin POST /admin/skills
    admin POST /admin/skills/plan
    admin GET /admin/skills/{skill}
    admin PATCH /admin/skills/{skill}
    admin GET /admin/skills/{skill}/needs
    admin GET /admin/skills/{skill}/zip
    admin PUT /admin/skills/{skill}/files/{file}
    admin GET /admin/skills/{skill}/text/{file}

    owner GET /chats/{chat}/computer
    owner GET /chats/{chat}/computer/processes/{process}
    owner DELETE /chats/{chat}/computer/processes/{process}
    owner DELETE /chats/{chat}/computer
    owner DELETE /chats/{chat}/packages
    owner DELETE /me/credentials/{credential}
    owner DELETE /chats/{busy_chat}/queue/{queued}
    owner DELETE /chats/{chat}/previews/{viewer}
    owner DELETE /chats/{chat}/grants/{grant}
    owner DELETE /chats/{chat}/files/{file}
    owner DELETE /chats/{chat}
    owner DELETE /projects/{project}/documents/{file}
    owner DELETE /projects/{project}/members/{user}
    owner DELETE /projects/{project}
    shared DELETE /mcp-servers/{server}/connection
    owner PATCH /me/memory/{note}
    owner DELETE /me/memory/{note}
    owner PUT /me/prompts/{prompt}
    owner DELETE /me/prompts/{prompt}
    owner DELETE /me/tokens/{token}
    owner DELETE /me/logins/{login}
    admin DELETE /admin/mcp-servers/{server}
    admin DELETE /admin/users/{user}
    admin DELETE /admin/groups/{group}
    admin DELETE /admin/invitations/{invitation}
    admin DELETE /admin/sso
    admin DELETE /admin/providers/{provider}
    admin DELETE /admin/search-engine
    admin DELETE /admin/skills/{skill}/files/{file}
    admin DELETE /admin/skills/{skill}
";

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// A site on which `owner` has one of everything.
struct World {
    site: Site,
    owner: Client,
    other: Client,
    ids: Value,
}

impl World {
    async fn start() -> Self {
        let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
        let admin = &site.admin;
        let (owner, other) = (admin.add_user("owner").await, admin.add_user("other").await);
        let (chat, busy_chat) = (owner.new_chat().await, owner.new_chat().await);
        let file = |name| format!("/chats/{chat}/files/{name}");
        owner.put_bytes(&file("a.txt"), "text").await.ok();
        owner.put_bytes(&file("a.png"), STANDARD.decode(PNG).unwrap()).await.ok();

        let command = json!({ "command": "sleep 999 &" });
        site.script_call("run_command", command.clone());
        let (mut events, message) =
            (owner.events(&chat).await, json!({ "text": "Go", "attachments": ["a.png"] }));
        owner.post(&format!("/chats/{chat}/messages"), message).await.ok();
        owner.answer(&events.wait_for("approval").await.data, "chat").await.ok();
        events.finish().await;
        site.fake.push(Reply::new().tool_call("run_command", command));
        owner.begin(&busy_chat, "Go").await.wait_for("approval").await;
        owner.say(&busy_chat, "Queued").await;
        let (done, busy) = (owner.open(&chat).await, owner.open(&busy_chat).await);

        owner.put(&format!("/chats/{chat}/previews/v"), json!({ "page": "a.txt" })).await.ok();
        let computer = owner.get(&format!("/chats/{chat}/computer")).await.ok();

        let project = owner.post("/projects", json!({ "name": "Mine" })).await.id();
        owner.put_bytes(&format!("/projects/{project}/documents/a.txt"), "text").await.ok();
        let user = admin.add_user("member").await.get("/me").await.id();
        let share = json!({ "username": "member", "role": "viewer" });
        owner.post(&format!("/projects/{project}/members"), share).await.ok();

        let (shown, image_url) = (owner.new_chat().await, format!("data:image/png;base64,{PNG}"));
        owner.put_bytes(&format!("/chats/{shown}/files/a.txt"), "text").await.ok();
        let delta =
            json!({ "content": "[a](a.txt)", "images": [{ "image_url": { "url": image_url } }] });
        let chunk = json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }] });
        site.fake.push(Reply::new().raw(format!("data: {chunk}\n\ndata: [DONE]\n\n")));
        let drawn = owner.turn(&shown, "Draw").await.named("part")[0]["part"]["id"].clone();
        let with = json!({ "with": ["member"] });
        let shared_chat = owner.post(&format!("/chats/{shown}/shares"), with).await.id();

        let skill = "---\nname: some\ndescription: Some.\n---\nDo it.";
        let skill = admin.request(reqwest::Method::POST, "/admin/skills").body(skill);

        let shared_with = [owner.get("/me").await.id()];
        let server = json!({ "name": "some", "command": "true", "shared_with": shared_with });

        let credential = json!({ "host": "a.test", "value": "some-token" });

        let ids = json!({
            "credential": owner.post("/me/credentials", credential.clone()).await.id(),
            "site_credential": admin.post("/admin/credentials", credential).await.id(),
            "chat": chat,
            "busy_chat": busy_chat,
            "file": "a.txt",
            "viewer": "v",
            "part": 0,
            "message": done["messages"][0]["id"],
            "reply": done["messages"][1]["id"],
            "image": done["messages"][0]["parts"][1]["image"],
            "grant": done["grants"][0]["id"],
            "approval": busy["approvals"][0]["id"],
            "queued": busy["queue"][0]["id"],
            "process": computer["processes"][0]["id"],
            "project": project,
            "prompt": owner.post("/me/prompts", json!({ "name": "Mine", "text": "Go" })).await.id(),
            "note": owner.post("/me/memory", json!({ "text": "Mine" })).await.id(),
            "share": shared_chat, "drawn": drawn,
            "token": owner.post("/me/tokens", json!({ "name": "Mine" })).await.id(),
            "login": owner.get("/me/logins").await.ok()["items"][0]["id"],
            "schedule": owner.post("/schedules", super::schedules::daily()).await.id(),
            "user": user,
            "group": admin.post("/admin/groups", json!({ "name": "Some" })).await.id(),
            "invitation": admin.post("/admin/invitations", json!({})).await.id(),
            "skill": admin.send(skill).await.ok()["items"][0]["id"],
            "server": admin.post("/admin/mcp-servers", server).await.id(),
            "provider": site.fake_id,
        });
        Self { site, owner, other, ids }
    }

    /// `request` is a method and a path with names in braces.
    async fn status(&self, caller: &Client, request: &str, body: &Value) -> u16 {
        let mut request = request.to_owned();
        for (name, id) in self.ids.as_object().unwrap() {
            assert!(!id.is_null(), "the fixture has no {name}");
            request = request.replace(&format!("{{{name}}}"), id.to_string().trim_matches('"'));
        }
        assert!(!request.contains('{'), "add the id that {request} needs to the fixture");
        let (method, path) = request.split_once(' ').unwrap();
        // Only the head is awaited, since some replies are endless.
        let response = caller.request(method.parse().unwrap(), path).json(body).send();
        within(&request, response).await.unwrap().status().as_u16()
    }

    fn admin_changes(&self) -> u32 {
        let db =
            rusqlite::Connection::open(self.site.instance.data_dir().join("panel/bulkhead.db"));
        let sql = "SELECT count(*) FROM audit WHERE action = 'admin'";
        db.unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
    }
}

/// Without the query and the names of the parameters.
fn shape(request: &str) -> String {
    let parts = request.split('?').next().unwrap().split('/');
    parts.map(|part| if part.starts_with('{') { "{}" } else { part }).collect::<Vec<_>>().join("/")
}

#[tokio::test]
async fn every_route_refuses_strangers_other_users_and_admins_as_expected() {
    let world = World::start().await;
    let (admin, stranger, empty) = (&world.site.admin, &world.site.instance.visitor(), json!({}));
    let (owner, other) = (&world.owner, &world.other);
    let expected: Vec<_> =
        EXPECTED.lines().filter_map(|line| line.trim().split_once(' ')).collect();

    let mut documented = BTreeSet::new();
    for (path, item) in stranger.get("/openapi.json").await.ok()["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys() {
            let path = path.trim_start_matches("/api/v1");
            documented.insert(shape(&format!("{} {path}", method.to_uppercase())));
        }
    }
    let listed: BTreeSet<_> = expected.iter().map(|(_, request)| shape(request)).collect();
    let mut faults: Vec<_> =
        (&documented - &listed).iter().map(|it| format!("{it} needs a line in EXPECTED")).collect();
    faults.extend((&listed - &documented).iter().map(|it| format!("{it} is not a route")));

    for (who, request) in &expected {
        let refused = match *who {
            "anyone" => vec![],
            "user" => vec![("a stranger", stranger, 401)],
            "owner" => vec![
                ("a stranger", stranger, 401),
                ("another user", other, 404),
                ("an admin", admin, 404),
            ],
            "shared" => vec![("a stranger", stranger, 401), ("another user", other, 404)],
            "admin" | "admin-only-refused" => {
                vec![("a stranger", stranger, 401), ("a user", owner, 403)]
            }
            _ => panic!("nobody is called {who}"),
        };
        for (name, caller, wanted) in refused {
            let status = world.status(caller, request, &empty).await;
            if status != wanted {
                faults.push(format!("{request} gave {name} {status}, not {wanted}"));
            }
        }
    }

    // This shows that the ids were real, and that no refused deletion took effect.
    for (who, request) in &expected {
        let callers = match *who {
            "anyone" => vec![stranger],
            "user" => vec![other, admin],
            "owner" | "shared" => vec![owner],
            "admin" => vec![admin],
            _ => vec![],
        };
        for caller in callers {
            let before = world.admin_changes();
            let status = world.status(caller, request, &empty).await;
            if matches!(status, 401 | 403..=405 | 500) {
                faults.push(format!("{request} gave {who} {status}"));
            }
            if *who == "admin" && !request.starts_with("GET") && world.admin_changes() == before {
                faults.push(format!("{request} is not in the audit log"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[tokio::test]
async fn another_users_id_is_no_use_inside_ones_own_chat() {
    let world = World::start().await;
    let ids = &world.ids;
    for caller in [&world.other, &world.site.admin] {
        let own = format!("/chats/{}", caller.new_chat().await);
        let requests = [
            (format!("GET {own}/messages?last={{message}}"), json!({})),
            (format!("GET {own}/images/{{image}}"), json!({})),
            (format!("DELETE {own}/queue/{{queued}}"), json!({})),
            (format!("DELETE {own}/computer/processes/{{process}}"), json!({})),
            (format!("DELETE {own}/grants/{{grant}}"), json!({})),
            (format!("POST {own}/messages"), json!({ "text": "x", "replaces": ids["message"] })),
            (format!("POST {own}/regenerate"), json!({ "message": ids["reply"] })),
            (format!("POST {own}/continue"), json!({ "message": ids["reply"] })),
            (format!("POST {own}/branch"), json!({ "message": ids["reply"] })),
            (format!("POST {own}/shares"), json!({ "with": ["other"], "message": ids["reply"] })),
            (
                format!("POST {own}/workspace/copy"),
                json!({ "chat": ids["chat"], "from": "a.txt", "to": "a" }),
            ),
            (
                format!("POST {own}/workspace/copy"),
                json!({ "project": ids["project"], "from": "a.txt", "to": "a" }),
            ),
            (
                format!("POST {own}/compare"),
                json!({ "message": ids["reply"], "model": "fake/fake-model" }),
            ),
            (format!("POST {own}/keep"), json!({ "message": ids["reply"] })),
            (format!("PATCH {own}"), json!({ "project": ids["project"] })),
            (
                "POST /chats".into(),
                json!({ "model": "fake/fake-model", "project": ids["project"] }),
            ),
        ];
        for (request, body) in requests {
            assert_eq!(world.status(caller, &request, &body).await, 404, "{request}");
        }
    }
}
