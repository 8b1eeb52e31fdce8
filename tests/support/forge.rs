//! A private git host with an API, on loopback. Git's own server program answers for it.
//!
//! It has the repositories `team/app.git` and `team/other.git`. `/team/echo` and `/echo` repeat the
//! request's headers, `/team/go?to=ADDRESS` redirects, and `/team/feed` never ends.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, stream};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct Forge {
    /// `127.0.0.1:PORT`.
    pub host: String,
    token: &'static str,
    folder: Arc<TempDir>,
    heard: Arc<Mutex<Vec<String>>>,
}

impl Forge {
    pub async fn start(token: &'static str) -> Self {
        let (listener, folder) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), TempDir::new().unwrap());
        shell(
            folder.path(),
            "git init -qb main seed && echo private > seed/README && git -C seed add . &&
             git -C seed -c user.name=a -c user.email=a@a.test commit -qm first &&
             git clone -q --bare seed team/app.git && git clone -q --bare seed team/other.git",
        );
        let host = listener.local_addr().unwrap().to_string();
        let forge = Self { host, token, folder: folder.into(), heard: Arc::default() };
        let router = Router::new().fallback(Self::respond).with_state(forge.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        forge
    }

    /// The method, address and headers of each request since the last call.
    pub fn take_heard(&self) -> Vec<String> {
        std::mem::take(&mut self.heard.lock().unwrap())
    }

    /// Those of `team/app.git`, one to a line.
    pub fn branches(&self) -> String {
        shell(self.folder.path(), "git -C team/app.git branch --format='%(refname:short)'")
    }

    async fn respond(
        State(this): State<Self>,
        method: Method,
        uri: Uri,
        headers: HeaderMap,
        body: Bytes,
    ) -> Response {
        this.heard.lock().unwrap().push(format!("{method} {uri} {headers:?}"));
        let header = |name| headers.get(name).map_or("", |it| it.to_str().unwrap());
        let password =
            format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{}", this.token)));
        match uri.path() {
            "/echo" | "/team/echo" => {
                let sent = header("authorization");
                ([("x-echo", sent), ("set-cookie", "session=1")], format!("{headers:?}"))
                    .into_response()
            }
            "/team/go" => Redirect::temporary(&uri.query().unwrap()["to=".len()..]).into_response(),
            "/team/feed" => {
                let first = stream::iter([std::io::Result::Ok("fed\n")]);
                Body::from_stream(first.chain(stream::pending())).into_response()
            }
            _ if header("authorization") != password => StatusCode::UNAUTHORIZED.into_response(),
            path => {
                let variables = [
                    ("GIT_HTTP_EXPORT_ALL", "1"),
                    ("REMOTE_USER", "someone"),
                    ("REQUEST_METHOD", method.as_str()),
                    ("PATH_INFO", path),
                    ("QUERY_STRING", uri.query().unwrap_or_default()),
                    ("CONTENT_TYPE", header("content-type")),
                    ("HTTP_CONTENT_ENCODING", header("content-encoding")),
                    ("GIT_PROTOCOL", header("git-protocol")),
                ];
                run_backend(this.folder.path().into(), &variables, body).await
            }
        }
    }
}

async fn run_backend(top: PathBuf, variables: &[(&str, &str)], body: Bytes) -> Response {
    let mut git = tokio::process::Command::new("git");
    git.arg("http-backend").env("GIT_PROJECT_ROOT", top).envs(variables.iter().copied());
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = git.stdin.take().unwrap();
    tokio::spawn(async move { input.write_all(&body).await });
    let mut head = git.wait_with_output().await.unwrap().stdout;
    let body = head.split_off(head.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8(head).unwrap();
    let kind = head.lines().find_map(|line| line.strip_prefix("Content-Type: "));
    ([("content-type", kind.unwrap_or("text/plain"))], body).into_response()
}

fn shell(folder: &Path, script: &str) -> String {
    let ran = Command::new("sh").args(["-c", script]).current_dir(folder).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8(ran.stdout).unwrap()
}
