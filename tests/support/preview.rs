//! A preview, as the frame that shows it would reach it.

use reqwest::{Method, RequestBuilder, Url};
use serde_json::Value;

use crate::{Client, Response};

pub struct Preview {
    /// Every address of the preview is this, followed by a path.
    pub root: String,
    /// The route that renews and closes it.
    pub lease: String,
    /// Has no cookie of the panel's.
    frame: Client,
}

impl Client {
    pub async fn preview(&self, chat: &str, viewer: &str, source: Value) -> Preview {
        let lease = format!("/chats/{chat}/previews/{viewer}");
        let root = self.put(&lease, source).await.ok()["root"].as_str().unwrap().to_owned();
        let panel = self.bare(Method::GET, "/").build().unwrap().url().origin();
        Preview { root, lease, frame: Client::new(&panel.ascii_serialization()) }
    }
}

impl Preview {
    /// Goes to the panel's address under the preview's name, so nothing is looked up.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let root = Url::parse(&self.root).unwrap();
        let path = format!("{}{path}", root.path().trim_end_matches('/'));
        self.frame.bare(method, &path).header("host", root.authority())
    }

    pub async fn send(&self, request: RequestBuilder) -> Response {
        self.frame.send(request).await
    }

    /// As a script of the page's would.
    pub async fn get(&self, path: &str) -> Response {
        self.get_with(path, &[]).await
    }

    /// As the frame itself would.
    pub async fn page(&self, path: &str) -> Response {
        self.get_with(path, &[("sec-fetch-dest", "iframe"), ("sec-fetch-site", "cross-site")]).await
    }

    pub async fn get_with(&self, path: &str, headers: &[(&str, &str)]) -> Response {
        let request = self.request(Method::GET, path);
        self.send(headers.iter().fold(request, |it, &(name, value)| it.header(name, value))).await
    }
}
