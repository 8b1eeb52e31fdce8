//! Single sign-on, against the oidc-provider package.

use std::path::Path;
use std::process::Command;

use bulkhead_tests::{FakeProvider, PASSWORD, Process, assert_has};

use super::*;

/// With characters that the Basic scheme needs encoded.
const CLIENT_SECRET: &str = "canary+client/secret:%0123456789";

struct World {
    instance: Instance,
    admin: Client,
    issuer: String,
    _provider: Process,
}

impl World {
    async fn start(options: Value) -> Self {
        let instance = Instance::start().await;
        let admin = instance.set_up().await;
        let redirect_uri = text(&admin.get("/admin/sso").await.ok()["redirect_uri"]);
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("support/identity_provider.mjs");
        let mut provider =
            Process::spawn(Command::new("node").arg(script).args([&redirect_uri, CLIENT_SECRET]));
        let issuer = provider.rest_of_line("The issuer is ").await;
        let world = Self { instance, admin, issuer, _provider: provider };
        world.configure(options, Some(&format!("{CLIENT_SECRET}\n"))).await.ok();
        world
    }

    async fn configure(&self, mut options: Value, secret: Option<&str>) -> Response {
        options["client_id"] = json!("bulkhead");
        if options["issuer"].is_null() {
            options["issuer"] = json!(format!("{}/", self.issuer));
        }
        self.admin.put("/admin/sso", json!({ "options": options, "client_secret": secret })).await
    }

    /// Goes through the provider as this person. Returns the path that it sends the browser to.
    async fn visit_provider(&self, departure: Response, person: &Value) -> String {
        let browser = Client::new(&self.issuer);
        browser.send(browser.bare(Method::POST, "/next").json(person)).await.ok();
        let (mut next, home) =
            (text(&departure.ok()["url"]), format!("{}/api/v1", self.instance.url()));
        while !next.starts_with(&home) {
            let request = browser.bare(Method::GET, next.trim_start_matches(&self.issuer));
            let reply = browser.send(request.header("cookie", browser.cookie())).await;
            assert_eq!(reply.status, 303, "{}", reply.text());
            next = reply.header("location").to_owned();
        }
        next[home.len()..].to_owned()
    }

    /// The person's account, or what they are told.
    async fn sign_on(&self, person: &Value) -> Result<Value, String> {
        let browser = self.instance.visitor();
        let back = self.visit_provider(browser.post("/sso/start", json!({})).await, person).await;
        arrive(&browser, &back).await
    }
}

async fn arrive(browser: &Client, path: &str) -> Result<Value, String> {
    let reply = browser.get(path).await;
    assert_eq!(reply.status, 303);
    match reply.header("set-cookie").strip_prefix("bulkhead_sso_problem=") {
        Some(problem) => Err(problem.replace("%20", " ")),
        None => Ok(browser.get("/me").await.ok()),
    }
}

fn person(sub: &str, email: &str, groups: &[&str]) -> Value {
    json!({ "sub": sub, "email": email, "email_verified": true, "groups": groups })
}

#[tokio::test]
async fn the_provider_decides_who_gets_in_and_with_which_groups() {
    let options =
        json!({ "create_accounts": true, "required_group": "staff", "admin_group": "ops" });
    let world = World::start(options).await;
    let admin = &world.admin;
    let mapped =
        admin.post("/admin/groups", json!({ "name": "Builders", "sso_name": "dev" })).await.id();
    assert_eq!(world.instance.visitor().get("/session").await.ok()["sso"], "SSO");

    let outsider = world.sign_on(&person("2", "bob@example.com", &["dev"])).await;
    assert!(outsider.unwrap_err().contains("not in the group"));
    assert!(world.sign_on(&json!({})).await.unwrap_err().contains("did not let you in"));
    assert_eq!(audited(&world.instance, "login_failed").len(), 2);

    let alice =
        world.sign_on(&person("1", "Alice@Example.com", &["staff", "dev", "ops"])).await.unwrap();
    assert_eq!(
        json!([alice["username"], alice["admin"], alice["groups"]]),
        json!(["alice@example.com", true, [mapped]])
    );
    assert_eq!(world.instance.visitor().log_in("alice@example.com", "").await.status, 401);

    let local = admin
        .post("/admin/groups", json!({ "name": "Local", "members": [alice["id"]] }))
        .await
        .id();
    let renamed = person("1", "new@example.com", &["staff"]);
    let later = world.sign_on(&renamed).await.unwrap();
    assert_eq!(
        json!([later["id"], later["admin"], later["groups"]]),
        json!([alice["id"], false, [local]])
    );

    admin
        .patch(&format!("/admin/users/{}", text(&alice["id"])), json!({ "active": false }))
        .await
        .ok();
    assert!(world.sign_on(&renamed).await.unwrap_err().contains("not active"));
}

#[tokio::test]
async fn a_matching_address_never_takes_over_an_account_in_use() {
    let world = World::start(json!({})).await;
    let (admin, her) = (&world.admin, person("1", "alice@example.com", &[]));
    assert!(world.sign_on(&her).await.unwrap_err().contains("no account for"));
    let alice = admin.add_user("alice@example.com").await;
    assert!(world.sign_on(&her).await.unwrap_err().contains("already an account"));

    let connect = async |user: &Client| {
        let departure = user.post("/me/sso/connect", json!({ "password": PASSWORD })).await;
        arrive(user, &world.visit_provider(departure, &her).await).await
    };
    assert_eq!(connect(&alice).await.unwrap()["has_sso"], true);
    assert_eq!(world.sign_on(&her).await.unwrap()["username"], "alice@example.com");
    assert!(connect(admin).await.unwrap_err().contains("another account"));
    alice.post("/me/sso/disconnect", json!({ "password": PASSWORD })).await.ok();
    assert!(world.sign_on(&her).await.is_err());

    // An account made for sign-on goes to the first verified owner of its address.
    let bob = admin.post("/admin/users", json!({ "username": "bob@example.com" })).await.id();
    assert!(world.sign_on(&json!({ "sub": "3", "email": "bob@example.com" })).await.is_err());
    assert_eq!(world.sign_on(&person("2", "bob@example.com", &[])).await.unwrap()["id"], bob);
    assert!(world.sign_on(&person("3", "bob@example.com", &[])).await.is_err());

    // So does an imported one that nobody has logged in to, and its old password ends.
    let cy = admin.post("/admin/users", json!({ "username": "cy@example.com" })).await.id();
    let import = "UPDATE users SET password_hash = ? WHERE id = ?";
    super::database(&world.instance).execute(import, [super::BCRYPT, &cy]).unwrap();
    assert!(world.sign_on(&json!({ "sub": "4", "email": "cy@example.com" })).await.is_err());
    assert_eq!(world.sign_on(&person("4", "cy@example.com", &[])).await.unwrap()["id"], cy);
    assert_eq!(world.instance.visitor().log_in("cy@example.com", "U*U").await.status, 401);
}

#[tokio::test]
async fn a_sign_on_finishes_once_and_only_in_the_browser_that_began_it() {
    let world = World::start(json!({ "create_accounts": true })).await;
    let (began, other) = (world.instance.visitor(), world.instance.visitor());
    let departure = began.post("/sso/start", json!({})).await;
    let cookie = began.cookie();
    let back = world.visit_provider(departure, &person("1", "alice@example.com", &[])).await;

    assert!(arrive(&other, &back).await.unwrap_err().contains("another browser"));
    other.post("/sso/start", json!({})).await.ok();
    assert!(arrive(&other, &back).await.unwrap_err().contains("another browser"));
    arrive(&began, &back).await.unwrap();

    let replay = world.instance.visitor();
    replay.send(replay.request(Method::GET, &back).header("cookie", cookie)).await;
    assert_eq!(replay.get("/me").await.status, 401);
}

#[tokio::test]
async fn the_client_secret_is_write_only_and_stays_with_its_provider() {
    let world = World::start(json!({})).await;
    let kept = world.configure(json!({ "create_accounts": true }), None).await;
    assert!(!kept.text().contains("canary"));
    let her = person("1", "alice@example.com", &[]);
    world.sign_on(&her).await.unwrap();
    assert_nowhere(&world.instance, "canary");

    let no_provider = json!({ "issuer": FakeProvider::start().await.base_url() });
    assert_has(&world.configure(no_provider, None).await.body["detail"], "discovery document");
    let elsewhere = World::start(json!({})).await;
    let moved = world.configure(json!({ "issuer": elsewhere.issuer }), None).await;
    assert_has(&moved.body["detail"], "enter the client secret again");

    world.configure(json!({}), Some("a wrong secret")).await.ok();
    assert!(world.sign_on(&her).await.unwrap_err().contains("invalid%5Fclient"));
    world.admin.delete("/admin/sso").await.ok();
    assert_eq!(world.instance.visitor().post("/sso/start", json!({})).await.status, 409);
}

#[tokio::test]
async fn a_prepared_account_is_claimed_as_entra_and_authentik_vouch_for_an_address() {
    let world = World::start(json!({})).await;
    let prepare =
        async |name: &str| world.admin.post("/admin/users", json!({ "username": name })).await.id();
    let (entra, authentik) = (prepare("a@example.com").await, prepare("b@example.com").await);
    let from_entra =
        |verified: bool| json!({ "sub": "1", "email": "a@example.com", "xms_edov": verified });
    let refusal = world.sign_on(&from_entra(false)).await.unwrap_err();
    assert!(refusal.contains("verified address") && !refusal.contains("password"), "{refusal}");
    assert_eq!(world.sign_on(&from_entra(true)).await.unwrap()["id"], entra);

    world.configure(json!({ "create_accounts": true }), None).await.ok();
    let claimed = json!({ "sub": "8", "email": "cfo@example.com", "email_verified": false });
    assert_has(&world.sign_on(&claimed).await.unwrap()["username"], "cfo-");
    let owner = world.sign_on(&person("9", "cfo@example.com", &[])).await.unwrap();
    assert_eq!(owner["username"], "cfo@example.com");

    let from_authentik = json!({ "sub": "2", "email": "b@example.com", "email_verified": false });
    assert!(world.sign_on(&from_authentik).await.is_err());
    world.configure(json!({ "trust_emails": true }), None).await.ok();
    assert_eq!(world.sign_on(&from_authentik).await.unwrap()["id"], authentik);
    let (no_mailbox, claims) = (
        prepare("c@example.com").await,
        json!({ "sub": "3", "preferred_username": "c@example.com" }),
    );
    assert_eq!(world.sign_on(&claims).await.unwrap()["id"], no_mailbox);
}

#[tokio::test]
async fn only_verified_addresses_at_the_listed_domains_get_in() {
    let world = World::start(json!({ "create_accounts": true })).await;
    let known = person("1", "a@elsewhere.example", &[]);
    world.sign_on(&known).await.unwrap();
    world
        .configure(json!({ "create_accounts": true, "email_domains": [" @Example.com"] }), None)
        .await
        .ok();
    world.sign_on(&person("2", "b@EXAMPLE.com", &[])).await.unwrap();
    for outsider in [
        known,
        person("3", "c@notexample.com", &[]),
        person("4", "d@example.com@else.example", &[]),
    ] {
        assert!(world.sign_on(&outsider).await.unwrap_err().contains("not at a domain"));
    }
    assert!(
        world
            .sign_on(&json!({ "sub": "5", "email": "e@example.com" }))
            .await
            .unwrap_err()
            .contains("not verified")
    );
    assert_has(
        &world.configure(json!({ "email_domains": ["*.example.com"] }), None).await.body["detail"],
        "not a mail domain",
    );
}

#[tokio::test]
async fn groups_that_the_provider_could_not_list_change_nothing_and_admit_nobody() {
    let world = World::start(json!({ "create_accounts": true, "admin_group": "ops" })).await;
    world.sign_on(&person("1", "a@example.com", &["ops"])).await.unwrap();
    let overage = json!({
        "sub": "1", "email": "a@example.com",
        "_claim_names": { "groups": "src1" }, "_claim_sources": { "src1": { "endpoint": "https://graph.example" } },
    });
    assert_eq!(world.sign_on(&overage).await.unwrap()["admin"], true);
    assert_eq!(audited(&world.instance, "sso_groups_unknown").len(), 1);
    world.configure(json!({ "required_group": "ops" }), None).await.ok();
    assert!(world.sign_on(&overage).await.unwrap_err().contains("too many groups"));
}
