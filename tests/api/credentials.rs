//! Stored tokens, which commands use at a git host on loopback and never see.

use bulkhead_tests::{
    Asker, Client, Forge, Options, Outcome, Outsider, Site, assert_has, behind_tls, open_folder,
};
use serde_json::{Value, json};

const TOKEN: &str = "canary-0123456789abcdef";

async fn site_for(hosts: &[&str], options: Options) -> Site {
    let site = Site::start_with(options).await;
    let commands = json!({ "enabled": true, "confirm": false, "network_hosts": hosts });
    site.admin.change_settings(json!({ "commands": commands })).await;
    site
}

async fn store(person: &Client, new: Value) -> String {
    person.post("/me/credentials", new).await.id()
}

/// Gives these answers in turn. Returns the questions, and the result's text.
async fn run(site: &Site, chat: &str, call: Value, answers: &[&str]) -> (Vec<Value>, Value) {
    site.script_call("run_command", call);
    let (mut events, mut asked) = (site.admin.begin(chat, "Go").await, Vec::new());
    for answer in answers {
        asked.push(events.wait_for("approval").await.data);
        site.admin.answer(&asked[asked.len() - 1], answer).await.ok();
    }
    let Outcome { approval, mut result } = site.admin.settle(events, "deny").await;
    assert_eq!(approval, None, "{result}");
    (asked, result["output"].take())
}

/// Defines `ask(address)`, which prints all of the answer.
fn client(code: &str) -> Value {
    let command = format!(
        r#"python3 - <<'END'
import http.client, urllib.request
def ask(address, **more):
    try: reply = urllib.request.urlopen(urllib.request.Request(address, **more))
    except urllib.error.HTTPError as error: reply = error
    print(reply.status, dict(reply.headers), reply.read().decode())
{code}
END"#
    );
    json!({ "command": command, "network": true })
}

fn assert_nowhere(site: &Site) {
    let mut seen = vec![site.instance.log()];
    seen.extend(site.fake.all_requests().iter().map(|request| request.body.to_string()));
    assert!(seen.iter().all(|text| !text.contains(TOKEN)), "{seen:#?}");
    let mut grep = std::process::Command::new("grep");
    let found = grep.args(["-rlD", "skip", TOKEN]).arg(site.instance.data_dir()).output().unwrap();
    assert_eq!(found.status.code(), Some(1), "{found:?}");
}

#[tokio::test]
async fn git_works_as_typed_and_each_push_is_its_own_question_that_names_the_branches() {
    let (forge, folder) = (Forge::start(TOKEN).await, open_folder());
    let host = format!("127.0.0.1:{}", behind_tls(&forge.host, folder.path()).await);
    let panel_toml = Some(format!("[outbound]\nca_file = {:?}", folder.path().join("ca.pem")));
    let site = site_for(&[&host], Options { panel_toml, ..Options::default() }).await;
    store(&site.admin, json!({ "recipe": "github", "host": host, "value": format!("{TOKEN}\n") }))
        .await;
    let chat = site.admin.new_chat().await;
    let typed = async |command: &str, answers| {
        run(&site, &chat, json!({ "command": command }), answers).await
    };

    let clone = format!("git clone -q https://{host}/team/app.git && cd app && cat README");
    assert_has(&typed(&clone, &["deny"]).await.1, "The user denied access to");
    assert!(forge.take_heard().is_empty());
    let (asked, output) = typed(&clone, &["chat"]).await;
    assert_eq!(
        [&asked[0]["tool"], &asked[0]["terms"]["repository"]],
        ["git_fetch", &format!("{host}/team/app")]
    );
    assert_has(&output, "private\n");
    typed(&format!("git fetch && git ls-remote https://{host}/team/other.git"), &["deny"]).await;

    // Large enough that git first sends an empty push, and then the real one in chunks.
    typed("head -c 1500000 /dev/urandom > big; git add big; git commit -qm big", &[]).await;
    let push = "git push -q origin main HEAD:refs/heads/new";
    let (asked, output) = typed(push, &["deny"]).await;
    let changes = &asked[0]["terms"]["changes"];
    assert_eq!(
        [&changes[0]["name"], &changes[1]["name"], &changes[1]["from"]],
        [&json!("main"), &json!("new"), &Value::Null]
    );
    assert_has(&output, "The user denied the push to");
    assert_eq!(forge.branches(), "main\n");
    typed(push, &["chat"]).await;
    assert_eq!(forge.branches(), "main\nnew\n");

    let delete = json!({ "command": "cd app; git push -q origin :new", "network": true });
    let (asked, _) = run(&site, &chat, delete, &["once", "deny"]).await;
    assert_eq!(asked[0]["terms"]["credentials"], json!([host]));
    assert_eq!(
        [&asked[1]["tool"], &asked[1]["terms"]["changes"][0]["to"]],
        [&json!("git_push"), &Value::Null]
    );
    assert_eq!(forge.branches(), "main\nnew\n");

    forge.take_heard();
    let api = client(&format!("ask('https://{host}/team/echo')"))["command"].take();
    assert_has(
        &typed(api.as_str().unwrap(), &[]).await.1,
        "To ask for it, run the command with network",
    );
    let posing = format!(
        "ask('https://{host}/team/app.git/git-upload-pack', data=b'{{}}', headers={{'Content-Type': 'application/json'}})"
    );
    let posing = client(&posing)["command"].take();
    assert_has(&typed(posing.as_str().unwrap(), &[]).await.1, "not a plain git fetch");
    assert!(forge.take_heard().is_empty());
    typed("cat /proc/*/environ /proc/*/cmdline ~/.git* /etc/gitconfig .git/config | strings", &[])
        .await;
    assert_nowhere(&site);
}

#[tokio::test]
async fn a_credential_goes_to_its_host_and_path_only_and_no_echo_brings_it_back() {
    let (forge, outsider) = (Forge::start(TOKEN).await, Forge::start("another").await);
    let site = site_for(&[&forge.host, &outsider.host], Options::default()).await;
    let new = json!({ "host": forge.host, "path": "/team", "header": "Authorization", "value": format!("Bearer {TOKEN}") });
    store(&site.admin, new).await;
    let (chat, top) = (site.admin.new_chat().await, format!("http://{}", forge.host));
    let ask = async |code: String| run(&site, &chat, client(&code), &["once"]).await.1;

    let own = "headers={'Authorization': 'mine', 'Range': 'bytes=0-9', 'Accept-Encoding': 'gzip', 'Host': 'a.test'}";
    let echoed = ask(format!("ask('{top}/team/echo', {own})")).await;
    assert_eq!(
        echoed.as_str().unwrap().matches(&format!("Bearer {}", "*".repeat(TOKEN.len()))).count(),
        2,
        "{echoed}"
    );
    let heard = forge.take_heard().concat();
    assert!(
        heard.contains(TOKEN)
            && !["mine", "bytes=", "gzip", "a.test"].iter().any(|it| heard.contains(it)),
        "{heard}"
    );
    assert!(!echoed.as_str().unwrap().contains("session=1"));

    ask(format!(
        "ask('{top}/team/go?to=http://{}/echo'); ask('{top}/team/go?to=/echo')",
        outsider.host
    ))
    .await;
    assert!(matches!(&outsider.take_heard()[..], [heard] if !heard.contains(TOKEN)));
    let has_it: Vec<_> = forge.take_heard().iter().map(|it| it.contains(TOKEN)).collect();
    assert_eq!(has_it, [true, true, false]);

    ask(format!(
        r#"for path in ["/echo", "/teams", "/team/../echo", "/team/%2e%2e/echo", "/team/..%2fecho", "/team/..;/echo",
    "/team/%252e%252e/echo", "/team\\..\\echo"]: ask("{top}" + path)
for path in ["git%2Dreceive-pack", "git-receive-pack/", "GIT-RECEIVE-PACK", "git-receive-pack?x", "git-receive-pack"]:
    ask("{top}/team/app.git/" + path, data=b"anything")"#
    ))
    .await;
    let heard = forge.take_heard();
    assert!(heard.len() == 2 && !heard.concat().contains(TOKEN), "{heard:#?}");
    assert_nowhere(&site);
}

#[tokio::test]
async fn removing_a_credential_ends_its_use_at_once_and_each_person_has_their_own() {
    let forge = Forge::start(TOKEN).await;
    let site = site_for(&[&forge.host], Options::default()).await;
    let bearer = |value| json!({ "recipe": "bearer", "host": forge.host, "value": value });
    site.admin.post("/admin/credentials", bearer("of-the-whole-site")).await.ok();
    let beside =
        json!({ "host": forge.host, "header": "Private-Token", "value": "also-of-the-whole-site" });
    site.admin.post("/admin/credentials", beside).await.ok();
    store(&site.admin, bearer("soon-replaced")).await;
    let (own, ann) = (store(&site.admin, bearer(TOKEN)).await, site.admin.add_user("ann").await);
    let listed = site.admin.get("/me/credentials").await;
    assert!(listed.body["items"].as_array().unwrap().len() == 1 && !listed.text().contains(TOKEN));

    let echo = format!("ask('http://{}/echo')", forge.host);
    site.script_call("run_command", client(&echo));
    ann.settle(ann.begin(&ann.new_chat().await, "Go").await, "once").await;
    assert!(forge.take_heard()[0].contains("Bearer of-the-whole-site"));

    let code = format!(
        "feed = urllib.request.urlopen('http://{}/team/feed'); print(feed.readline(), flush=True)
try: feed.read()
except (OSError, http.client.HTTPException): print('cut off')
{echo}",
        forge.host
    );
    site.script_call("run_command", client(&code));
    let mut events = site.admin.begin(&site.admin.new_chat().await, "Go").await;
    site.admin.answer(&events.wait_for("approval").await.data, "once").await.ok();
    events.wait_for("tool_output").await;
    site.admin.delete(&format!("/me/credentials/{own}")).await.ok();
    assert_has(&site.admin.settle(events, "deny").await.result["output"], "cut off");
    let carries = |heard: &String| (heard.contains(TOKEN), heard.contains("whole-site"));
    assert_eq!(
        Vec::from_iter(forge.take_heard().iter().map(carries)),
        [(true, false), (false, true)]
    );
}

#[tokio::test]
async fn a_credential_is_unused_until_its_host_is_granted_and_bad_ones_say_why() {
    let outsider = Outsider::start("Thanks").await;
    let site = site_for(&[], Options::default()).await;
    store(&site.admin, json!({ "recipe": "gitlab", "host": outsider.host, "value": TOKEN })).await;
    let call =
        json!({ "command": format!("no_proxy= git ls-remote https://{}/a.git", outsider.host) });
    let outcome =
        Asker::Main.call(&site, &site.admin.new_chat().await, "run_command", call, "once").await;
    assert_has(&outcome.result["output"], "An admin can add it");
    assert!(outcome.approval.is_none() && outsider.take_heard().is_empty());

    for (new, why) in [
        (json!({ "value": TOKEN }), "Give the host"),
        (json!({ "host": "me:pw@a.test", "value": TOKEN }), "without a password"),
        (json!({ "host": "a.test", "value": "short" }), "8 characters"),
        (json!({ "host": "a.test", "value": "first-line\nsecond" }), "line break"),
        (json!({ "host": "a.test", "header": "Host", "value": TOKEN }), "cannot be set"),
        (json!({ "host": "a.test", "path": "/a/../b", "value": TOKEN }), "Give the path"),
        (json!({ "host": "a.test", "value": TOKEN, "for_packages": true }), "Only an admin"),
    ] {
        assert_has(&site.admin.post("/me/credentials", new).await.body["detail"], why);
    }
}
