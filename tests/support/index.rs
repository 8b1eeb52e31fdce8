//! A package index for pip and npm, served on loopback.

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use zip::write::SimpleFileOptions;

/// In place of a type, for a page that fails, and for one that redirects.
const BROKEN: &str = "broken";
const MOVED: &str = "moved";
/// When version 1.0 of everything came out. Any other has only just.
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

type Pages = Arc<Mutex<HashMap<String, (&'static str, Vec<u8>)>>>;

pub struct Index {
    /// `127.0.0.1:PORT`.
    pub host: String,
    pages: Pages,
    asked: Arc<Mutex<Vec<String>>>,
    heard: Arc<Mutex<Vec<String>>>,
    authorization: Arc<Mutex<Option<String>>>,
    server: JoinHandle<()>,
}

impl Index {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let (pages, asked) = (Pages::default(), Arc::<Mutex<Vec<String>>>::default());
        let (heard, authorization) =
            (Arc::<Mutex<Vec<String>>>::default(), Arc::<Mutex<Option<String>>>::default());
        let (served, paths, whole, due) =
            (pages.clone(), asked.clone(), heard.clone(), authorization.clone());
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            paths.lock().unwrap().push(uri.path().into());
            whole.lock().unwrap().push(format!("{method} {uri} {headers:?} {body}"));
            let sent = headers.get("authorization").map(|it| it.to_str().unwrap().to_owned());
            match served.lock().unwrap().get(uri.path()).cloned() {
                _ if sent != *due.lock().unwrap() => StatusCode::UNAUTHORIZED.into_response(),
                Some((BROKEN, _)) => StatusCode::BAD_GATEWAY.into_response(),
                Some((MOVED, to)) => {
                    Redirect::temporary(str::from_utf8(&to).unwrap()).into_response()
                }
                Some((kind, body)) => ([("content-type", kind)], body).into_response(),
                None => StatusCode::NOT_FOUND.into_response(),
            }
        };
        let server = tokio::spawn(async {
            axum::serve(listener, Router::new().fallback(answer)).await.unwrap()
        });
        Self { host, pages, asked, heard, authorization, server }
    }

    /// From now on it wants exactly this `Authorization`. Until then, it refuses any.
    pub fn require(&self, authorization: &str) {
        *self.authorization.lock().unwrap() = Some(authorization.into());
    }

    /// From now on, each page that it has answers with an error.
    pub fn fail(&self) {
        self.pages.lock().unwrap().values_mut().for_each(|(kind, _)| *kind = BROKEN);
    }

    /// The method, address, headers and body of every request so far.
    pub fn heard(&self) -> Vec<String> {
        self.heard.lock().unwrap().clone()
    }

    /// What was at `path` is then served by `other`, to which this redirects.
    pub fn move_to(&self, path: &str, other: &Self) {
        let moved = (MOVED, format!("http://{}{path}", other.host).into_bytes());
        let (kind, body) = self.pages.lock().unwrap().insert(path.into(), moved).unwrap();
        other.put(path.into(), kind, body);
    }

    /// The `packages` of the site's settings that make it the index.
    pub fn settings(&self) -> Value {
        let site = format!("http://{}", self.host);
        json!({ "python_index": format!("{site}/simple/"), "npm_registry": site })
    }

    /// The path of every request so far.
    pub fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }

    /// Version 1.0 of a module, whose `main` is also a command of the same name.
    /// Its file is served by `files`, which may be this index.
    pub fn add_wheel(&self, name: &str, source: &str, requires: &[&str], files: &Self) {
        self.add_release((name, "1.0"), source, requires, files);
    }

    pub fn add_release(
        &self,
        (name, version): (&str, &str),
        source: &str,
        requires: &[&str],
        files: &Self,
    ) {
        let requires: String = requires.iter().map(|it| format!("Requires-Dist: {it}\n")).collect();
        let info = |file| format!("{name}-{version}.dist-info/{file}");
        let mut wheel = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, text) in [
            (format!("{name}.py"), source.into()),
            (
                info("METADATA"),
                format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"),
            ),
            (
                info("WHEEL"),
                "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into(),
            ),
            (info("entry_points.txt"), format!("[console_scripts]\n{name} = {name}:main\n")),
            (info("RECORD"), String::new()),
        ] {
            wheel.start_file(path, SimpleFileOptions::default()).unwrap();
            wheel.write_all(text.as_bytes()).unwrap();
        }
        let (list, path) =
            (format!("/simple/{name}/"), format!("/files/{name}-{version}-py3-none-any.whl"));
        let time =
            if version == "1.0" { LONG_AGO.into() } else { jiff::Timestamp::now().to_string() };
        let link =
            format!("<a href='http://{}{path}' data-upload-time='{time}'>wheel</a>", files.host);
        let earlier = self.pages.lock().unwrap().remove(&list).map(|(_, page)| page);
        self.put(list, "text/html", [earlier.unwrap_or_default(), link.into()].concat());
        files.put(path, "application/zip", wheel.finish().unwrap().into_inner());
    }

    /// A real package without dependencies, which pip fetches once from the host's own index.
    pub fn add_published(&self, name: &str, version: &str) {
        let folder = format!("/var/cache/bulkhead-wheels/{name}-{version}");
        let fetch = r#"mkdir -p "${1%/*}" && exec 9> "$1.lock" && flock 9 && [ ! -d "$1" ] || exit 0
            /usr/bin/python3 -m venv --clear "$1.venv" &&
            "$1.venv/bin/pip" download --quiet --no-deps --only-binary=:all: --dest "$1.part" "$2" &&
            mv "$1.part" "$1" && rm -r "$1.venv""#;
        let mut shell = std::process::Command::new("sh");
        assert!(
            shell
                .args(["-c", fetch, "sh", &folder, &format!("{name}=={version}")])
                .status()
                .unwrap()
                .success()
        );
        let wheel = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap();
        let path = format!("/files/{}", wheel.file_name().display());
        let link = format!("<!DOCTYPE html><a href=\"{path}\">wheel</a>");
        self.put(format!("/simple/{name}/"), "text/html", link.into());
        self.put(path, "application/zip", std::fs::read(wheel.path()).unwrap());
    }

    /// Version 1.0.0 of a package whose `index.js` is also a command of the same name.
    /// `on_install` is a shell command that npm runs, or "" for none.
    pub fn add_npm_package(&self, name: &str, source: &str, on_install: &str) {
        let mut manifest = json!({
            "name": name, "version": "1.0.0", "bin": { name: "index.js" },
            "scripts": if on_install.is_empty() { json!({}) } else { json!({ "postinstall": on_install }) },
        });
        let folder = tempfile::tempdir().unwrap();
        let package = folder.path().join("package");
        std::fs::create_dir(&package).unwrap();
        std::fs::write(package.join("package.json"), manifest.to_string()).unwrap();
        std::fs::write(package.join("index.js"), format!("#!/usr/bin/env node\n{source}")).unwrap();
        let mut tar = std::process::Command::new("tar");
        let archive = tar.args(["-cz", "package"]).current_dir(&folder).output().unwrap().stdout;

        let path = format!("/{name}/-/{name}-1.0.0.tgz");
        manifest["dist"] = json!({ "tarball": format!("http://{}{path}", self.host) });
        let page = json!({
            "name": name, "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": manifest },
            "time": { "1.0.0": LONG_AGO },
        });
        self.put(format!("/{name}"), "application/json", page.to_string().into());
        self.put(path, "application/octet-stream", archive);
    }

    pub fn put(&self, path: String, kind: &'static str, body: Vec<u8>) {
        self.pages.lock().unwrap().insert(path, (kind, body));
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.server.abort();
    }
}
