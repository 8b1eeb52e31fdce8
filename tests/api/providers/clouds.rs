//! Bedrock, Claude on Vertex, and Azure with an Entra application.

use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::mock::{Asked, Mock, claude_says_hello, hello, refusal, whole};
use super::strict::{Strict, TOKEN};
use super::{Site, assert_has, shown};

const SECRET: &str = "canary/secret+0123456789";

fn crc32(bytes: &[u8]) -> [u8; 4] {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    (!bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))).to_be_bytes()
}

/// Frames of AWS's event stream, each with one header.
fn event_stream(
    frames: impl IntoIterator<Item = (&'static str, &'static str, String)>,
) -> Response {
    let mut body = Vec::new();
    for (name, value, payload) in frames {
        let header =
            [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()]
                .concat();
        let mut frame = [16 + header.len() + payload.len(), header.len()]
            .map(|length| (length as u32).to_be_bytes())
            .concat();
        frame.extend(crc32(&frame));
        frame.extend([header, payload.into_bytes()].concat());
        frame.extend(crc32(&frame));
        body.extend(frame);
    }
    ([("content-type", "application/vnd.amazon.eventstream")], body).into_response()
}

#[tokio::test]
async fn claude_answers_on_bedrock_s_runtime_with_a_signature_and_on_its_messages_endpoint_with_a_key()
 {
    let site = Site::start().await;
    let mock = Mock::start(|asked: &Asked| {
        let chunk = |event: serde_json::Value| {
            (
                ":event-type",
                "chunk",
                json!({ "bytes": STANDARD.encode(event.to_string()) }).to_string(),
            )
        };
        match asked.path.as_str() {
            "/anthropic/v1/messages" => hello(asked),
            _ if asked.text.contains("Fail") => event_stream([(
                ":exception-type",
                "validationException",
                json!({ "message": format!("Wrong {SECRET}") }).to_string(),
            )]),
            "/model/us.claude-v1%3A0/invoke-with-response-stream" => {
                event_stream(claude_says_hello().map(chunk))
            }
            _ => refusal(404, "No such path"),
        }
    })
    .await;
    let runtime = json!({ "name": "aws", "kind": "bedrock", "base_url": mock.origin, "api_key": format!("AKIAEXAMPLE:{SECRET}"), "models": ["us.claude-v1:0"] });
    site.admin.post("/admin/providers", runtime).await.ok();
    let chat = site.chat_with("aws/us.claude-v1:0").await;
    assert_eq!(site.turn(&chat, "Hi", "completed").await.text(), "Hello");
    let asked = mock.take().remove(0);
    assert_has(
        asked.headers["authorization"].to_str().unwrap(),
        "AWS4-HMAC-SHA256 Credential=AKIAEXAMPLE/",
    );
    assert_eq!(
        json!([asked.body["anthropic_version"], asked.body["model"], asked.body["stream"]]),
        json!(["bedrock-2023-05-31", null, null])
    );
    assert_has(&shown(&site.turn(&chat, "Fail", "failed").await), "Wrong [redacted]");

    site.add("mantle", "bedrock", &format!("{}/anthropic", mock.origin), "ABSK0123456789").await;
    site.turn(&site.chat_with("mantle/m").await, "Hi", "completed").await;
    assert_eq!(mock.take().pop().unwrap().headers["authorization"], "Bearer ABSK0123456789");
}

#[tokio::test]
async fn claude_answers_on_vertex_with_a_service_account() {
    let (site, strict, mock) =
        (Site::start().await, Strict::start().await, Mock::start(hello).await);
    site.add("claude", "vertex-claude", &mock.origin, &strict.credential("vertex")).await;
    assert_eq!(
        site.turn(&site.chat_with("claude/m").await, "Hi", "completed").await.text(),
        "Hello"
    );
    let asked = mock.take().remove(0);
    assert_eq!(
        asked.path,
        "/v1/projects/some-project/locations/global/publishers/anthropic/models/m:streamRawPredict"
    );
    assert_eq!(asked.headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(
        json!([asked.body["anthropic_version"], asked.body["model"], asked.body["stream"]]),
        json!(["vertex-2023-10-16", null, true])
    );
}

#[tokio::test]
async fn an_entra_application_signs_in_once_and_only_where_the_provider_is() {
    let site = Site::start().await;
    let mock = Mock::start(|asked: &Asked| match asked.path.as_str() {
        "/our-tenant/oauth2/v2.0/token" => {
            whole(json!({ "access_token": TOKEN, "expires_in": 3599 }))
        }
        _ => hello(asked),
    })
    .await;
    let credential = |authority: &str| {
        format!(
            "{:#}",
            json!({ "appId": "app", "password": SECRET, "tenant": "our-tenant", "authority": authority })
        )
    };
    site.add(
        "azure",
        "openai-responses",
        &format!("{}/openai/v1", mock.origin),
        &credential(&mock.origin),
    )
    .await;
    site.turn(&site.chat_with("azure/m").await, "Hi", "completed").await;
    let [sign_in, call] = &mock.take()[..] else { panic!("it signed in again") };
    assert_eq!(
        sign_in.text,
        "grant_type=client_credentials&client_id=app&scope=https%3A%2F%2Fcognitiveservices.azure.com%2F.default&client_secret=canary%2Fsecret%2B0123456789",
    );
    assert_eq!(call.headers["authorization"], format!("Bearer {TOKEN}"));

    let elsewhere = credential(&mock.origin.replace("127.0.0.1", "localhost"));
    let draft = json!({ "kind": "openai-chat", "base_url": mock.origin, "api_key": elsewhere });
    assert_has(
        &site.admin.post("/admin/providers/test", draft).await.text(),
        "neither Microsoft's nor",
    );
}
