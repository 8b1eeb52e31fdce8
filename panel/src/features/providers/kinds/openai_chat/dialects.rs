//! What depends on a provider's host name, which no fixture on loopback has.

use serde_json::{Value, json};

use super::request;
use crate::features::providers::address::Address;
use crate::features::providers::prompt::{LeftOut, Prompt};
use crate::features::providers::{Item, Kind, Model, Replay, Request};

fn body(base_url: &str, name: &str, reasoning: Option<Value>) -> Value {
    let user = || Item::User { text: "Hi".into(), images: Vec::new() };
    let replay = reasoning.map(|blocks| Replay {
        provider_id: "id".into(),
        model: name.into(),
        blocks,
        restarted: false,
    });
    let asked = Request {
        items: vec![
            user(),
            Item::Assistant { text: "Yes".into(), calls: Vec::new(), replay },
            user(),
        ],

        max_output_tokens: Some(7),
        ..Request::default()
    };
    let model = Model::new("provider", Kind::OpenaiChat.adapter().assumed(name));
    let address = Address::parse(base_url).unwrap();
    request::body(&Prompt::new(&asked, &model, "id", &address, &LeftOut::default()))
}

#[test]
fn the_output_limit_goes_by_the_name_that_each_provider_takes() {
    for (base_url, field) in [
        ("https://api.openai.com/v1", "max_completion_tokens"),
        ("https://team.openai.azure.com", "max_completion_tokens"),
        ("http://localhost:11434/v1", "max_tokens"),
    ] {
        assert_eq!(body(base_url, "model", None)[field], 7, "{base_url}");
    }
}

#[test]
fn openrouter_is_asked_to_cache_only_for_models_that_need_asking() {
    let caching = |name| body("https://openrouter.ai/api/v1", name, None)["cache_control"].take();
    assert_eq!(caching("anthropic/claude"), json!({ "type": "ephemeral" }));
    assert_eq!(caching("~anthropic/claude-latest"), json!({ "type": "ephemeral" }));
    assert_eq!(caching("openai/gpt"), Value::Null);
}

#[test]
fn reasoning_goes_back_and_deepseek_always_gets_the_field() {
    let sent = |base_url, reasoning| {
        body(base_url, "model", reasoning)["messages"][1]["reasoning_content"].take()
    };
    assert_eq!(sent("http://localhost/v1", Some(json!({ "reasoning_content": "Hm" }))), "Hm");
    assert_eq!(sent("http://localhost/v1", None), Value::Null);
    assert_eq!(sent("https://api.deepseek.com", None), "");
}
