//! Embeddings on each kind that has them.

use bulkhead_tests::eventually;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::mock::{Asked, Mock, refusal, whole};
use super::model_api::Api;
use super::strict::Strict;
use super::{Site, assert_has};

/// Each text is a number, and its vector is that number and a half.
async fn embedding_server() -> Mock {
    Mock::start(|asked: &Asked| {
        let vectors = |list: &str, pointer: &str| -> Vec<Value> {
            let texts = asked.body[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|one| one.pointer(pointer).unwrap().as_str().unwrap());
            texts.map(|text| json!([text.parse::<f64>().ok(), 0.5])).collect()
        };
        match asked.path.rsplit([':', '/']).next().unwrap() {
            "embeddings" => {
                let data = vectors("input", "").into_iter().enumerate().rev();
                let data: Value = data
                    .map(|(index, vector)| json!({ "index": index, "embedding": vector }))
                    .collect();
                whole(json!({ "data": data, "usage": { "prompt_tokens": 7 } }))
            }
            "batchEmbedContents" => {
                let all = vectors("requests", "/content/parts/0/text")
                    .into_iter()
                    .map(|vector| json!({ "values": vector }));
                whole(json!({ "embeddings": Value::from_iter(all) }))
            }
            "predict" => {
                let all = vectors("instances", "/content")
                    .into_iter()
                    .map(|vector| json!({ "embeddings": { "values": vector } }));
                whole(json!({ "predictions": Value::from_iter(all) }))
            }
            _ => refusal(404, "No such path"),
        }
    })
    .await
}

#[tokio::test]
async fn vectors_keep_their_order_across_batches_on_every_kind_that_has_them() {
    let (site, strict, mock) =
        (Site::start().await, Strict::start().await, embedding_server().await);
    let api = Api::of(&site, &site.admin).await;
    let texts: Vec<_> = (0..70).map(|number| number.to_string()).collect();
    for kind in ["openai-chat", "openai-responses", "gemini", "vertex", "anthropic"] {
        site.add(kind, kind, &mock.origin, &strict.credential(kind)).await;
        let answer = api
            .post("/v1/embeddings", json!({ "model": format!("{kind}/m"), "input": texts }))
            .await;
        if kind == "anthropic" {
            assert_has(&answer.text(), "makes no embeddings");
            continue;
        }
        let data = answer.ok()["data"].take();
        let expected = (0..70).map(|index| json!({ "object": "embedding", "index": index, "embedding": [f64::from(index), 0.5] }));
        assert_eq!((data, mock.take().len()), (expected.collect(), 2), "{kind}");
    }
}

#[tokio::test]
async fn the_admin_s_model_needs_no_listing_and_is_charged_within_the_budget() {
    let (site, mock) = (Site::start().await, embedding_server().await);
    let api = Api::of(&site, &site.admin).await;
    site.add("p", "openai-chat", &mock.origin, "").await;
    let model = "p/text-embedding-3-small";
    let embed = async |text: &str| {
        api.post(
            "/v1/embeddings",
            json!({ "model": model, "input": text, "encoding_format": "base64" }),
        )
        .await
    };
    assert_eq!(embed("1").await.status, 404);
    site.admin.change_settings(json!({ "task_models": { "embedding": model } })).await;
    assert_has(&api.get("/v1/models").await.text(), model);

    assert_eq!(embed("1").await.ok()["data"][0]["embedding"], "AACAPwAAAD8=");
    let spent = &site.admin.get("/me/usage").await.ok()["models"][0];
    assert_eq!((&spent["key"], &spent["input_tokens"]), (&json!(model), &json!(7)));
    assert!(spent["dollars"].as_f64().unwrap() > 0.0);
    assert_has(&embed("no number").await.text(), "not one vector for each text");
    site.admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "tokens": 14 } }))
        .await
        .ok();
    assert_eq!(embed("1").await.status, 429);
}

#[tokio::test]
async fn an_embedding_model_in_a_provider_s_list_is_not_for_chats() {
    let site = Site::start().await;
    site.admin
        .patch(
            &format!("/admin/providers/{}", site.fake_id),
            json!({ "models": ["nomic-embed-text"] }),
        )
        .await
        .ok();
    assert_eq!(site.admin.get("/models").await.ok()["items"], json!([]));
    assert_has(
        &site.admin.post("/chats", json!({ "model": "fake/nomic-embed-text" })).await.text(),
        "not for chats",
    );
}

#[tokio::test]
async fn a_call_whose_caller_hangs_up_is_charged() {
    let site = Site::start().await;
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}/v1", silent.local_addr().unwrap());
    let asked_to_embed = tokio::spawn(async move {
        loop {
            let (mut connection, mut start) = (silent.accept().await.unwrap().0, [0; 11]);
            if connection.read_exact(&mut start).await.is_ok() && start == *b"POST /v1/em" {
                return connection;
            }
        }
    });
    site.admin.use_embeddings(&address, "m").await;
    let api = Api::of(&site, &site.admin).await;
    let asked = json!({ "model": "meaning/m", "input": "7 bytes" });
    let _connection = tokio::select! {
        answer = api.post("/v1/embeddings", asked) => panic!("{}", answer.text()),
        connection = asked_to_embed => connection,
    };
    let charged =
        async || site.admin.get("/me/usage").await.ok()["models"][0]["input_tokens"].as_u64();
    assert_eq!(eventually("the charge", charged).await, 2);
}
