//! OpenAI's `/images` and `/audio/transcriptions`.

use serde_json::{Value, json};

use super::OpenaiChat;
use crate::features::providers::endpoint::Post;
use crate::features::providers::kinds::wire::{count, reported_cost, set};
use crate::features::providers::media::{MediaAdapter, MediaAnswer};
use crate::features::providers::upload::{Upload, UploadedFile};
use crate::features::providers::{Image, ImageRequest, Recording, Shape, Usage};

impl MediaAdapter for OpenaiChat {
    fn image_request(&self, model: &str, request: ImageRequest) -> Upload {
        let ImageRequest { prompt, sources, shape } = request;
        let mut body = json!({ "model": model, "prompt": prompt });
        // GPT's image models refuse the field. The others send a link without it.
        set(&mut body, "response_format", (!model.contains("gpt-")).then_some("b64_json"));
        let long = if model.contains("dall-e") { 1792 } else { 1536 };
        let size = shape.map(|shape| match shape {
            Shape::Square => "1024x1024".to_owned(),
            Shape::Wide => format!("{long}x1024"),
            Shape::Tall => format!("1024x{long}"),
        });
        set(&mut body, "size", size);
        let path = if sources.is_empty() { "/images/generations" } else { "/images/edits" };
        let field = if sources.len() == 1 { "image" } else { "image[]" };
        let file = |Image { media_type, data }| {
            let (extension, media_type) = match media_type.as_str() {
                "image/jpeg" => ("jpg", "image/jpeg"),
                "image/webp" => ("webp", "image/webp"),
                "image/gif" => ("gif", "image/gif"),
                _ => ("png", "image/png"),
            };
            UploadedFile { field, extension, media_type, data }
        };
        Upload { post: Post::new(path, body), files: sources.into_iter().map(file).collect() }
    }

    fn transcript_request(&self, model: &str, recording: Recording) -> Upload {
        let Recording { extension, media_type, data } = recording;
        let body = json!({ "model": model, "response_format": "json" });
        Upload {
            post: Post::new("/audio/transcriptions", body),
            files: vec![UploadedFile { field: "file", extension, media_type, data }],
        }
    }

    fn read_media(&self, answer: &Value) -> MediaAnswer {
        let (first, usage) = (&answer["data"][0], &answer["usage"]);
        let link = first["url"].as_str();
        let image = first["b64_json"].as_str().and_then(|text| Image::from_base64("", text));
        MediaAnswer {
            image: image.or_else(|| Image::from_data_url(link?)).map(|image| image.data),
            text: answer["text"].as_str().map(str::to_owned),
            cut_short: link.map(|_| "only a link, which is not followed".to_owned()),
            usage: usage["output_tokens"].is_u64().then(|| Usage {
                input_tokens: count(&usage["input_tokens"]),
                cached_tokens: 0,
                output_tokens: count(&usage["output_tokens"]),
            }),
            cost: reported_cost(usage),
            seconds: usage["seconds"].as_f64().or(answer["duration"].as_f64()),
        }
    }
}
