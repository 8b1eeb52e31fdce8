//! Images and PDFs, to a model and from it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bulkhead_tests::{Events, Reply};
use serde_json::{Value, json};

use super::mock::{Asked, Mock, hello, refusal, stream};
use super::{PNG, Site, assert_has, shown};

/// Two pages, without the table of offsets that readers can do without.
const PDF: &str = "%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R 4 0 R]/Count 2>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj
4 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj
trailer<</Root 1 0 R>>
%%EOF";

/// A PNG that differs from others by the bytes after its end.
fn picture(mark: &str) -> Vec<u8> {
    [STANDARD.decode(PNG).unwrap(), mark.into()].concat()
}

async fn attach(site: &Site, chat: &str, files: &[(&str, Vec<u8>)]) -> Events {
    for (name, bytes) in files {
        site.admin.put_bytes(&format!("/chats/{chat}/files/{name}"), bytes.clone()).await.ok();
    }
    let mut events = site.admin.events(chat).await;
    let names: Vec<_> = files.iter().map(|(name, _)| name).collect();
    site.admin
        .post(&format!("/chats/{chat}/messages"), json!({ "text": "Look", "attachments": names }))
        .await
        .ok();
    assert_eq!(events.finish().await.data["status"], "completed", "{:#?}", events.seen);
    events
}

#[tokio::test]
async fn a_refused_image_is_left_out_from_then_on_and_the_others_are_still_seen() {
    let site = Site::start().await;
    for (kind, message) in [
        ("anthropic", "At least one of the image dimensions exceed max allowed size: 8000 pixels"),
        ("gemini", "Unsupported MIME type: image/gif"),
        ("openai-responses", "Bad request"),
    ] {
        let bad = STANDARD.encode(picture("bad"));
        let mock = Mock::start(move |asked: &Asked| {
            if asked.text.contains(&bad) { refusal(400, message) } else { hello(asked) }
        })
        .await;
        let id = site.add(kind, kind, &mock.origin, "").await;
        let chat = site.chat_with(&format!("{kind}/m")).await;
        attach(&site, &chat, &[("a.png", picture("old"))]).await;
        let events = attach(&site, &chat, &[("b.png", picture("bad"))]).await;
        assert_has(&shown(&events), message);

        mock.take();
        attach(&site, &chat, &[("c.png", picture("new"))]).await;
        let [only] = &mock.take()[..] else { panic!("{kind} refused again") };
        for part in [
            &STANDARD.encode(picture("old")),
            &STANDARD.encode(picture("new")),
            "the provider refused it",
        ] {
            assert_has(&only.text, part);
        }
        assert_eq!(site.provider(&id).await["models"][0]["refused"], json!([]));
        attach(&site, &chat, &[("b.png", picture("bad"))]).await;
        assert_has(&mock.take()[0].text, &STANDARD.encode(picture("bad")));
    }
}

#[tokio::test]
async fn a_server_that_takes_few_images_or_none_gets_the_newest() {
    let site = Site::start().await;
    for (most, message) in [
        (2, "Total number of images exceeds the maximum allowed of 2."),
        (0, "messages[1].content must be a string"),
    ] {
        let count = |asked: &Asked| asked.text.matches("data:image").count();
        let mock =
            Mock::start(
                move |asked: &Asked| {
                    if count(asked) > most { refusal(400, message) } else { hello(asked) }
                },
            )
            .await;
        site.add(&format!("p{most}"), "openai-chat", &mock.origin, "").await;
        let chat = site.chat_with(&format!("p{most}/m")).await;
        attach(
            &site,
            &chat,
            &["a.png", "b.png", "c.png", "d.png"].map(|name| (name, picture(name))),
        )
        .await;
        mock.take();
        site.turn(&chat, "And now?", "completed").await;
        let [only] = &mock.take()[..] else { panic!("it was refused again") };
        assert_eq!(
            (count(only), only.text.contains(&STANDARD.encode(picture("d.png")))),
            (most, most > 0)
        );
    }
}

#[tokio::test]
async fn a_user_s_message_never_follows_a_tool_s() {
    let site = Site::start().await;
    site.admin.change_settings(json!({ "commands": { "enabled": true } })).await;
    let chat = site.admin.new_chat().await;
    site.admin.put_bytes(&format!("/chats/{chat}/files/dot.png"), picture("")).await.ok();
    site.fake.push(Reply::new().tool_call("workspace_read", json!({ "path": "dot.png" })));
    site.fake.push(Reply::new().tool_call("run_command", json!({ "command": "true" })));
    let mut events = site.admin.events(&chat).await;
    site.admin.say(&chat, "Go").await;
    events.wait_for("approval").await;
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    events.finish().await;
    site.fake.push(Reply::new().text("Fine"));
    site.turn(&chat, "Never mind", "completed").await;

    let body = site.fake.requests().pop().unwrap().body;
    let roles: Vec<_> = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["role"].as_str().unwrap())
        .collect();
    assert_eq!(
        roles.join(" "),
        "system user assistant tool assistant user assistant tool assistant user"
    );
    assert_has(&body["messages"][5].to_string(), PNG);
}

#[tokio::test]
async fn an_image_that_a_model_makes_is_kept_and_shown_to_it_again() {
    let site = Site::start().await;
    let chat_part = |url: String| json!({ "choices": [{ "delta": { "images": [{ "image_url": { "url": url } }] }, "finish_reason": "stop" }] });
    let gemini = json!({ "candidates": [{ "finishReason": "STOP", "content": { "parts": [{ "inlineData": { "mimeType": "image/png", "data": PNG } }] } }] });
    let svg = format!("data:image/png;base64,{}", STANDARD.encode("<svg/>"));
    let cases: [(&str, Value, bool); 4] = [
        ("gemini", gemini, true),
        ("openai-chat", chat_part(format!("data:image/png;base64,{PNG}")), true),
        ("openai-chat", chat_part("https://pictures.example/a.png".into()), false),
        ("openai-chat", chat_part(svg), false),
    ];
    for (number, (kind, event, is_kept)) in cases.into_iter().enumerate() {
        let mock = Mock::start(move |_: &Asked| stream(std::slice::from_ref(&event))).await;
        site.add(&format!("p{number}"), kind, &mock.origin, "").await;
        let chat = site.chat_with(&format!("p{number}/m")).await;
        let events = site.turn(&chat, "Draw", "completed").await;
        if !is_kept {
            assert_has(&events.text(), "An image is left out");
            continue;
        }
        let id = events.named("part")[0]["part"]["id"].as_str().unwrap().to_owned();
        assert_eq!(site.admin.get(&format!("/chats/{chat}/images/{id}")).await.bytes, picture(""));
        site.turn(&chat, "Make it blue", "completed").await;
        assert_has(&mock.take()[1].text, PNG);
    }
}

#[tokio::test]
async fn a_pdf_goes_as_it_is_to_a_model_that_reads_them_until_it_is_deleted() {
    let (site, mock, data) = (Site::start().await, Mock::start(hello).await, STANDARD.encode(PDF));
    for (kind, form) in [
        (
            "openai-chat",
            format!(
                r#""file":{{"filename":"document.pdf","file_data":"data:application/pdf;base64,{data}"}}"#
            ),
        ),
        (
            "openai-responses",
            format!(
                r#""type":"input_file","filename":"document.pdf","file_data":"data:application/pdf;base64,{data}""#
            ),
        ),
        (
            "anthropic",
            format!(
                r#""type":"document","source":{{"type":"base64","media_type":"application/pdf","data":"{data}"}}"#
            ),
        ),
        ("gemini", format!(r#""inlineData":{{"mimeType":"application/pdf","data":"{data}"}}"#)),
    ] {
        let id = site.add(kind, kind, &mock.origin, "").await;
        let chat = site.chat_with(&format!("{kind}/m")).await;
        attach(&site, &chat, &[("Report.PDF", PDF.into())]).await;
        site.set_model(&id, json!({ "pdf": true })).await;
        site.turn(&chat, "Again", "completed").await;
        site.admin.delete(&format!("/chats/{chat}/files/Report.PDF")).await.ok();
        site.turn(&chat, "Again", "completed").await;
        let sent: Vec<_> = mock.take().iter().map(|asked| asked.text.contains(&form)).collect();
        assert_eq!(sent, [false, true, false], "{kind}");
    }
}

#[tokio::test]
async fn a_gif_and_a_very_tall_image_are_sent_as_jpeg() {
    let site = Site::start().await;
    let gif = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
    let tall = "iVBORw0KGgoAAAANSUhEUgAAAAgAAB9BAQAAAABVtTSlAAAAJklEQVR42u3BAQ0AAADCoPdP7ewBFAAAAAAAAAAAAAAAAAAAANwAPoIAAWUOw+YAAAAASUVORK5CYII=";
    site.fake.push(Reply::new().text("Seen"));
    let files = [("dot.gif", gif), ("tall.png", tall)]
        .map(|(name, data)| (name, STANDARD.decode(data).unwrap()));
    attach(&site, &site.admin.new_chat().await, &files).await;
    assert_eq!(site.fake.requests()[0].body.to_string().matches("data:image/jpeg").count(), 2);
}
