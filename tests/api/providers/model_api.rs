//! The OpenAI-compatible API.

use bulkhead_tests::{Client, FakeEmbedder, FakeProvider, Reply, Response, eventually};
use reqwest::Method;
use serde_json::{Value, json};

use super::mock::{Mock, hello};
use super::strict::Strict;
use super::{KINDS, PNG, Site, assert_has};

pub struct Api {
    client: Client,
    token: String,
}

impl Api {
    pub async fn of(site: &Site, user: &Client) -> Self {
        let made =
            user.post("/me/tokens", json!({ "name": "Editor", "scope": "models" })).await.ok();
        Self { client: site.instance.visitor(), token: made["token"].as_str().unwrap().to_owned() }
    }

    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.client.bare(method, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Response {
        self.client.send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Response {
        self.client.send(self.request(Method::POST, path).json(&body)).await
    }

    async fn ask(&self, changes: Value) -> Response {
        self.post("/v1/chat/completions", question(changes)).await
    }
}

fn question(changes: Value) -> Value {
    let mut body =
        json!({ "model": "fake/fake-model", "messages": [{ "role": "user", "content": "Hi" }] });
    body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    body
}

fn chunks(response: &Response) -> Vec<Value> {
    let text = response.text();
    let data = text.lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|data| serde_json::from_str(data).unwrap_or(data.into())).collect()
}

fn tools() -> Value {
    json!([{ "type": "function", "function": { "name": "workspace_write", "parameters": { "type": "object" } } }])
}

#[tokio::test]
async fn a_caller_s_tools_work_on_every_kind_and_none_of_ours_runs() {
    let (site, strict) = (Site::start().await, Strict::start().await);
    let api = Api::of(&site, &site.admin).await;
    for kind in KINDS {
        site.add(kind, kind, &strict.origin, &strict.credential(kind)).await;
        let picture = json!({ "type": "image_url", "image_url": { "url": format!("data:image/png;base64,{PNG}") } });
        let mut messages = vec![
            json!({ "role": "developer", "content": "Be brief" }),
            json!({ "role": "user", "content": [{ "type": "text", "text": "Write" }, picture] }),
        ];
        let ask = async |messages: &[Value]| {
            api.ask(json!({ "model": format!("{kind}/m"), "messages": messages, "tools": tools() }))
                .await
                .ok()["choices"][0]
                .take()
        };
        let first = ask(&messages).await;
        assert_eq!(
            json!([first["finish_reason"], first["message"]["reasoning_content"]]),
            json!(["tool_calls", "Hm"])
        );
        let calls = &first["message"]["tool_calls"];
        messages.push(json!({ "role": "assistant", "content": null, "tool_calls": calls }));
        messages.extend([1, 0].map(
            |call| json!({ "role": "tool", "tool_call_id": calls[call]["id"], "content": "Done" }),
        ));
        assert_eq!(ask(&messages).await["finish_reason"], "stop", "{kind}");
        let sent = strict.last_request().2.to_string();
        assert!(
            sent.contains(PNG) && sent.contains("Be brief") && !sent.contains("workspace_read"),
            "{sent}"
        );
    }
    assert_eq!(site.admin.get("/chats").await.ok()["items"], json!([]));
}

#[tokio::test]
async fn a_caller_s_options_reach_each_kind_in_its_own_words() {
    let (site, mock) = (Site::start().await, Mock::start(hello).await);
    let api = Api::of(&site, &site.admin).await;
    let expected = [
        (
            "openai-chat",
            [
                r#""tool_choice":"required""#,
                r#""max_tokens":50"#,
                r#""stop":["lo"]"#,
                r#""json_schema":{"name":"n""#,
            ],
        ),
        (
            "openai-responses",
            [
                r#""tool_choice":"required""#,
                r#""max_output_tokens":50"#,
                r#""store":false"#,
                r#""text":{"format":{"type":"json_schema""#,
            ],
        ),
        (
            "anthropic",
            [
                r#""tool_choice":{"type":"any"}"#,
                r#""max_tokens":50"#,
                r#""stop_sequences":["lo"]"#,
                r#""output_config":{"format""#,
            ],
        ),
        (
            "gemini",
            [
                r#""mode":"ANY""#,
                r#""maxOutputTokens":50"#,
                r#""stopSequences":["lo"]"#,
                r#""responseJsonSchema":{"#,
            ],
        ),
    ];
    for (kind, parts) in expected {
        site.add(kind, kind, &mock.origin, "").await;
        let format = json!({ "type": "json_schema", "json_schema": { "name": "n", "schema": { "type": "object" } } });
        let answer = api.ask(json!({
            "model": format!("{kind}/m"), "tools": tools(), "tool_choice": "required", "max_tokens": 50,
            "temperature": 0.5, "stop": "lo", "response_format": format, "user": "ignored",
        })).await.ok();
        assert_eq!(answer["choices"][0]["message"]["content"], "Hel");
        let sent = mock.take().remove(0).text;
        parts.iter().chain(&[r#""temperature":0.5"#]).for_each(|part| assert_has(&sent, part));
    }
}

#[tokio::test]
async fn a_stream_is_redacted_and_charged_and_a_used_up_budget_stops_the_next() {
    let site = Site::start().await;
    let api = Api::of(&site, &site.admin).await;
    site.admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "tokens": 100 } }))
        .await
        .ok();
    site.fake.push(Reply::new().text(FakeProvider::KEY).tool_call("f", json!("")).usage(90, 10));
    let chunks = chunks(
        &api.ask(json!({ "stream": true, "stream_options": { "include_usage": true } })).await,
    );
    let [text @ .., call, end, usage, done] = &chunks[..] else { panic!("{chunks:?}") };
    let text: String = text
        .iter()
        .map(|chunk| chunk["choices"][0]["delta"]["content"].as_str().unwrap())
        .collect();
    assert_eq!(text, "sk-[redacted]");
    assert_eq!(
        call["choices"][0]["delta"]["tool_calls"][0]["function"],
        json!({ "name": "f", "arguments": "{}" })
    );
    assert_eq!(
        json!([end["choices"][0]["finish_reason"], usage["usage"]["total_tokens"], done]),
        json!(["tool_calls", 100, "[DONE]"])
    );
    assert_eq!(site.admin.get("/me/usage").await.ok()["models"][0]["input_tokens"], 90);

    let refused = api.ask(json!({ "stream": true })).await;
    assert_eq!(
        (refused.status, &refused.body["error"]["code"], site.fake.requests().len()),
        (429, &json!("insufficient_quota"), 1)
    );
}

#[tokio::test]
async fn hanging_up_ends_the_call_frees_its_place_and_is_charged() {
    let site = Site::start().await;
    let api = Api::of(&site, &site.admin).await;
    site.admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "turns": 1 } }))
        .await
        .ok();
    site.fake.push(Reply::new().text("Half").hang()).push(Reply::new().text("Hello"));
    let open = api
        .request(Method::POST, "/v1/chat/completions")
        .json(&question(json!({ "stream": true })))
        .send()
        .await
        .unwrap();
    assert_eq!(api.ask(json!({})).await.body["error"]["code"], "rate_limit_exceeded");
    drop(open);
    site.fake.wait_until_idle().await;
    eventually("the charge", async || {
        (site.admin.get("/me/usage").await.ok()["models"][0]["calls"] == 1).then_some(())
    })
    .await;
    api.ask(json!({})).await.ok();
}

#[tokio::test]
async fn an_answer_that_is_cut_short_says_so_and_its_unseen_reasoning_is_charged() {
    let site = Site::start().await;
    let api = Api::of(&site, &site.admin).await;
    site.set_model(&site.fake_id, json!({ "effort": true })).await;
    site.fake.push(Reply::new().delay_ms(1100).text("Half").hang());
    let request = api.request(Method::POST, "/v1/chat/completions");
    let open = request.json(&question(json!({ "stream": true }))).send().await.unwrap();
    let token = site.admin.get("/me/tokens").await.ok()["items"][0]["id"].take();
    site.admin.delete(&format!("/me/tokens/{}", token.as_str().unwrap())).await.ok();
    assert_has(&open.text().await.unwrap(), "this answer is incomplete");
    let charged =
        async || site.admin.get("/me/usage").await.ok()["models"][0]["output_tokens"].as_u64();
    assert!(eventually("the charge", charged).await > 60);
}

#[tokio::test]
async fn a_caller_s_limit_is_kept_and_a_prompt_that_a_local_server_would_cut_is_refused() {
    let site = Site::start().await;
    let api = Api::of(&site, &site.admin).await;
    let long = json!([{ "role": "user", "content": "да ".repeat(3000) }]);
    let long = json!({ "messages": long, "max_tokens": 900 });
    site.set_model(&site.fake_id, json!({ "context_tokens": 4096, "max_output_tokens": 2000 }))
        .await;
    site.fake.push(Reply::new().text("Hello"));
    api.ask(long.clone()).await.ok();
    assert_eq!(site.fake.requests()[0].body["max_tokens"], 900);

    site.set_model(&site.fake_id, json!({ "context_from_server": true })).await;
    assert_eq!(api.ask(long).await.body["error"]["code"], "context_length_exceeded");
}

#[tokio::test]
async fn it_takes_only_tokens_and_only_open_models_and_its_token_opens_nothing_else() {
    let site = Site::start().await;
    let alice = site.admin.add_user("alice").await;
    let (api, admins) = (Api::of(&site, &alice).await, Api::of(&site, &site.admin).await);
    site.add("closed", "openai-chat", &site.fake.base_url(), "").await;
    site.admin.put("/admin/model-access", json!({ "model": "closed/m", "only": [] })).await.ok();
    let models = api.get("/v1/models").await.ok();
    assert_eq!(models["data"], json!([api.get("/v1/models/fake/fake-model").await.ok()]));
    assert_eq!(api.ask(json!({ "model": "closed/m" })).await.status, 403);
    assert_eq!(
        api.ask(json!({ "model": "fake/other" })).await.body["error"]["code"],
        "model_not_found"
    );

    for path in ["/api/v1/me", "/api/v1/chats", "/api/v1/admin/providers"] {
        assert_has(&admins.get(path).await.text(), "only for the models");
    }
    assert_eq!(
        alice
            .send(alice.bare(Method::GET, "/v1/models").header("cookie", alice.cookie()))
            .await
            .status,
        401
    );
    site.admin.change_settings(json!({ "model_api": { "enabled": false } })).await;
    assert_has(&api.ask(json!({})).await.text(), "switched off");
    assert!(site.fake.all_requests().is_empty());
}

#[tokio::test]
async fn bad_requests_and_a_provider_s_failures_have_the_statuses_that_clients_expect() {
    let site = Site::start().await;
    let api = Api::of(&site, &site.admin).await;
    let user = |part: Value| json!({ "messages": [{ "role": "user", "content": [part] }] });
    site.set_model(&site.fake_id, json!({ "vision": false })).await;
    for (changes, cause) in [
        (json!({ "messages": [] }), "at least one"),
        (json!({ "messages": [{ "role": "king" }] }), "messages[0].role"),
        (
            json!({ "messages": [{ "role": "tool", "tool_call_id": "x", "content": "" }] }),
            "straight after",
        ),
        (json!({ "n": 2 }), "n must be 1"),
        (json!({ "tools": [{ "type": "web_search" }] }), "type function"),
        (
            user(json!({ "type": "image_url", "image_url": { "url": site.fake.base_url() } })),
            "not fetched",
        ),
        (
            user(
                json!({ "type": "image_url", "image_url": { "url": format!("data:image/png;base64,{PNG}") } }),
            ),
            "takes no images",
        ),
    ] {
        let refused = api.ask(changes).await;
        assert_eq!(refused.status, 400, "{}", refused.text());
        assert_has(refused.body["error"]["message"].as_str().unwrap(), cause);
    }
    for (reply, status, code) in [
        (Reply::error(400, "Over the context length"), 400, json!("context_length_exceeded")),
        (Reply::error(401, FakeProvider::KEY), 502, json!(null)),
    ] {
        site.fake.push(reply);
        let failed = api.ask(json!({ "stream": true })).await;
        assert_eq!((failed.status, &failed.body["error"]["code"]), (status, &code));
        assert!(!failed.text().contains(FakeProvider::KEY));
    }
    site.fake.push(Reply::new().text("Half").cut_off());
    let broken = chunks(&api.ask(json!({ "stream": true })).await);
    assert_has(broken.last().unwrap()["error"]["message"].as_str().unwrap(), "broke off");
}

#[tokio::test]
async fn large_calls_take_turns_and_many_small_values_count_as_large() {
    let (site, mock) = (Site::start().await, Mock::start(hello).await);
    let api = Api::of(&site, &site.admin).await;
    site.add("p", "openai-chat", &mock.origin, "").await;
    let many = json!({ "a": vec![0; 100_000] });
    let tool = json!({ "function": { "name": "f", "parameters": many } });
    let call = json!({ "id": "1", "function": { "name": "f", "arguments": many.to_string() } });
    for changes in [
        json!({ "tools": [tool] }),
        json!({ "messages": [{ "role": "assistant", "tool_calls": [call] }] }),
    ] {
        let refused = api.ask(changes).await;
        assert_eq!(refused.status, 413);
        assert_has(&refused.text(), "for each JSON value");
    }
    let messages = json!([{ "role": "user", "content": "a,[{".repeat(9 << 18) }]);
    let ask = || api.ask(json!({ "model": "p/m", "messages": messages }));
    let (first, second) = tokio::join!(ask(), ask());
    assert_eq!((first.status, second.status), (200, 200));
}

#[tokio::test]
async fn an_editor_streams_indexes_and_completes_at_once_and_a_waiting_call_is_no_reply() {
    let (site, embedder) = (Site::start().await, FakeEmbedder::start(8).await);
    let api = Api::of(&site, &site.admin).await;
    site.admin.use_embeddings(&embedder.base_url, "small").await;
    let two = json!({ "subject": "everyone", "together": { "turns": 2 } });
    site.admin.put("/admin/limits", two).await.ok();
    site.fake.push(Reply::new().text("Half").hang());
    site.fake.push(Reply::new().text("Small")).push(Reply::new().text("Large"));
    // Two of these do not fit together.
    let large = question(json!({ "stream": true, "padding": vec![0; 45_000] }));
    let send_large = || api.request(Method::POST, "/v1/chat/completions").json(&large).send();
    let open = send_large().await.unwrap();
    let waiting = tokio::spawn(send_large());

    let batch = json!({ "model": "meaning/small", "input": vec!["fn main"; 1000] });
    assert_eq!(api.post("/v1/embeddings", batch).await.ok()["data"][999]["index"], 999);
    assert_eq!(api.ask(json!({})).await.ok()["choices"][0]["message"]["content"], "Small");
    drop(open);
    assert_has(&waiting.await.unwrap().unwrap().text().await.unwrap(), "[DONE]");
}
