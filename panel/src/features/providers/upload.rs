//! A request that may carry files, and is then sent as a form (RFC 7578).

use bytes::Bytes;
use serde_json::{Map, Value};

use super::endpoint::{Payload, Post};
use crate::base::error::Result;
use crate::base::random;

pub struct Upload {
    pub post: Post,
    pub files: Vec<UploadedFile>,
}

/// Nothing that a person or a model wrote goes into its headers.
pub struct UploadedFile {
    pub field: &'static str,
    pub extension: &'static str,
    pub media_type: &'static str,
    pub data: Bytes,
}

impl From<Post> for Upload {
    fn from(post: Post) -> Self {
        Self { post, files: Vec::new() }
    }
}

impl Upload {
    /// `extra` is the admin's merge patch. The form is whole in memory, so that it can be sent again.
    pub fn encoded(self, extra: Map<String, Value>) -> Result<Payload> {
        let Self { mut post, files } = self;
        json_patch::merge(&mut post.body, &extra.into());
        if files.is_empty() {
            return post.encoded();
        }
        let (boundary, mut form) = (hex::encode(random::bytes::<16>()), Vec::new());
        let mut add = |headers: String, contents: &[u8]| {
            let head = format!("--{boundary}\r\nContent-Disposition: form-data; {headers}\r\n\r\n");
            for piece in [head.as_bytes(), contents, b"\r\n"] {
                form.extend_from_slice(piece);
            }
        };
        for (name, value) in post.body.as_object().into_iter().flatten() {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            add(format!("name={name:?}"), text.as_bytes());
        }
        for (number, UploadedFile { field, extension, media_type, data }) in (1..).zip(files) {
            let name = format!("name=\"{field}\"; filename=\"{number}.{extension}\"");
            add(format!("{name}\r\nContent-Type: {media_type}"), &data);
        }
        form.extend_from_slice(format!("--{boundary}--\r\n").as_bytes());
        let content_type = format!("multipart/form-data; boundary={boundary}");
        Ok(Payload { path: post.path, query: post.query, content_type, bytes: form.into() })
    }
}
