//! Zip archives, out and in.

use std::io::{Cursor, Read, Write};

use bulkhead_tests::execd::{Execd, Workspace};
use bulkhead_tests::{Options, Response, Site};
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const MIB: usize = 1 << 20;

/// With a chat, whose files the tests arrange through execd.
async fn start(execd_toml: &str) -> (Site, Workspace) {
    let options = Options { execd_toml: Some(execd_toml.into()), ..Options::default() };
    let site = Site::start_with(options).await;
    let chat = site.admin.new_chat().await;
    let workspace = Execd::connect(&site.instance).await.workspace("alice", &chat);
    (site, workspace)
}

fn route(chat: &Workspace, action: &str) -> String {
    format!("/chats/{}/workspace/{action}", chat.target.workspace)
}

/// As in "added a.txt".
fn changes(extracted: &Value) -> Vec<String> {
    let text = |it: &Value| it.as_str().unwrap().to_owned();
    let files = extracted["changes"]["files"].as_array().unwrap();
    files.iter().map(|file| text(&file["kind"]) + " " + &text(&file["path"])).collect()
}

#[track_caller]
fn assert_refused(response: Response, status: u16, words: &str) {
    assert_eq!(response.status, status, "{}", response.text());
    assert!(response.text().contains(words), "{words:?} is not in {}", response.text());
}

/// A name that ends in "@" is a link.
fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, data) in entries {
        let options = SimpleFileOptions::default().unix_permissions(if name.ends_with(".sh") {
            0o755
        } else {
            0
        });
        match name.strip_suffix('@') {
            Some(name) => archive.add_symlink(name, "elsewhere", options).unwrap(),
            None => archive
                .start_file(name, options)
                .map(|()| archive.write_all(data).unwrap())
                .unwrap(),
        }
    }
    archive.finish().unwrap().into_inner()
}

async fn extract(site: &Site, chat: &Workspace, to: &str) -> Response {
    site.admin.post(&route(chat, "extract"), json!({ "from": "in.zip", "to": to })).await
}

#[tokio::test]
async fn a_folder_downloads_as_a_zip_that_other_programs_read() {
    let (site, chat) = start("").await;
    chat.output("mkdir -p out/empty; echo 你好 > out/报告.txt; head -c 1M /dev/urandom > out/noise; touch outside 'out/..\\up'").await;
    let bytes = site.admin.get(&route(&chat, "zip?path=out")).await.bytes;
    let (mut read, mut text) = (ZipArchive::new(Cursor::new(&bytes)).unwrap(), String::new());
    assert!(read.file_names().map(Result::unwrap).eq(["..%5Cup", "empty/", "noise", "报告.txt"]));
    read.by_name("报告.txt").unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(text, "你好\n");

    chat.write("all.zip", bytes).await.unwrap();
    chat.output("python3 -m zipfile -e all.zip copy; diff -r -x '*up' out copy").await;
    assert_refused(site.admin.get(&route(&chat, "zip?path=missing")).await, 404, "does not exist");
}

#[tokio::test]
async fn an_ordinary_zip_is_unpacked_with_the_links_that_stay_inside() {
    let (site, chat) = start("").await;
    let names = [
        "top/.env",
        "top/run.sh",
        "top\\windows.txt",
        "top/中文.txt",
        "__MACOSX/top/._run.sh",
        "top/link@",
        "top/link/beneath@",
        "../up",
        "/absolute",
    ];
    chat.write("in.zip", archive(&names.map(|name| (name, &b"echo ran"[..])))).await.unwrap();
    let extracted = extract(&site, &chat, "to").await.ok();
    assert_eq!(extracted["skipped"], json!(["../up", "/absolute", "top/link/beneath"]));
    let expected = [".env", "link", "run.sh", "windows.txt", "中文.txt"]
        .map(|name| format!("added to/top/{name}"));
    assert_eq!(changes(&extracted), expected);
    assert_eq!(chat.output("to/top/run.sh").await, "ran\n");
}

#[tokio::test]
async fn names_without_the_utf8_flag_are_read_rightly_or_refused() {
    let (site, chat) = start("").await;
    for (name, encoding) in [
        ("报告.txt", "utf-8"),
        ("Übersicht Größe.xlsx", "cp850"),
        ("résumé año.pdf", "cp850"),
        ("报告.txt", "gbk"),
        ("會議記錄.docx", "big5"),
        ("売上データ表.csv", "cp932"),
        ("보고서.pdf", "cp949"),
        ("Отчёт.doc", "cp866"),
    ] {
        let python = format!(
            "import zipfile; raw = '{name}'.encode('{encoding}'); mark = 'X' * len(raw)\n\
             with zipfile.ZipFile('/tmp/z', 'w') as z: z.writestr(mark, '')\n\
             open('in.zip', 'wb').write(open('/tmp/z', 'rb').read().replace(mark.encode(), raw))"
        );
        chat.output(&format!("python3 -c \"{python}\"")).await;
        let done = extract(&site, &chat, "").await;
        if ["utf-8", "cp850"].contains(&encoding) {
            assert_eq!(changes(&done.ok()), [format!("added {name}")]);
        } else {
            assert_refused(done, 400, "names are not UTF-8");
        }
    }
}

#[tokio::test]
async fn a_zip_that_is_too_large_or_damaged_unpacks_nothing() {
    let (site, chat) =
        start("[quota]\nworkspace_mib = 4\nfile_mib = 2\nworkspace_entries = 20").await;
    chat.write("kept", "old").await.unwrap();
    let (new, zeros) = (("kept", &b"new"[..]), vec![0; 3 * MIB]);
    let names: Vec<_> = (0..30).map(|n| n.to_string()).collect();
    let many = |size| {
        archive(
            &names
                .iter()
                .map(|name| (name.as_str(), &zeros[..size]))
                .chain([new])
                .collect::<Vec<_>>(),
        )
    };
    let mut damaged = archive(&[new, ("second", &zeros[..MIB])]);
    damaged[200] ^= 0xff;

    for (bytes, code, words) in [
        (many(MIB / 4), 413, "limited to 4 MiB"),
        (many(0), 413, "20 files and folders"),
        (archive(&[new, ("big", &zeros)]), 413, "Split or compress"),
        (damaged, 400, "could not be read"),
        (b"plain text".to_vec(), 400, "Use a zip archive"),
    ] {
        chat.write("in.zip", bytes).await.unwrap();
        assert_refused(extract(&site, &chat, "").await, code, words);
        assert_eq!(chat.output("ls; cat kept").await, "in.zip\nkept\nold");
    }
}

#[tokio::test]
async fn nothing_is_unpacked_outside_the_workspace_or_from_a_missing_file() {
    let (site, chat) = start("").await;
    assert_refused(extract(&site, &chat, "").await, 404, "does not exist");
    chat.write("in.zip", archive(&[("a", b"")])).await.unwrap();
    for bad in ["..", "a/../../summary", "/tmp", "a\0"] {
        assert_refused(extract(&site, &chat, bad).await, 400, "cannot be used");
    }
}

#[tokio::test]
async fn many_small_files_download_whole() {
    let (site, chat) = start("").await;
    chat.output("for name in {1..5000}; do echo same > $name; done").await;
    let bytes = site.admin.get(&route(&chat, "zip")).await.bytes;
    assert_eq!(ZipArchive::new(Cursor::new(bytes)).unwrap().len(), 5000);
}

#[tokio::test]
async fn a_command_cannot_change_the_program_that_unpacks() {
    let (_site, chat) = start("").await;
    let script = "/opt/bulkhead-tools --version > /dev/null && echo ran
        chmod u+w /opt/bulkhead-tools || echo refused";
    assert_eq!(chat.run(script).await.stdout, "ran\nrefused\n");
}

#[tokio::test]
async fn a_repository_with_links_is_zipped_unzipped_changed_and_committed_cleanly() {
    let (site, chat) = start("").await;
    let git = "git -c user.name=A -c user.email=a@example.com";
    chat.output(&format!(
        "git init -q repo; cd repo; mkdir docs; echo one > README; ln -s ../README docs/index
        git add -A; {git} commit -qm First; ln -s /etc/passwd absolute; ln -s ../../up docs/out"
    ))
    .await;
    let zip =
        site.admin.get(&format!("/chats/{}/workspace/zip?path=repo", chat.target.workspace)).await;
    chat.write("in.zip", zip.bytes).await.unwrap();
    assert_eq!(extract(&site, &chat, "copy").await.ok()["skipped"], json!([]));
    let work = format!(
        "cd copy; git status --short; echo two >> docs/index; {git} commit -qam Second
        git show --format= --name-status; find . -type l"
    );
    assert_eq!(chat.output(&work).await, "M\tREADME\n./docs/index\n");
}

#[tokio::test]
async fn nothing_is_unpacked_through_a_link_or_out_of_reach_of_undo() {
    let (site, chat) = start("").await;
    chat.output("mkdir -p to/marked; touch to/marked/CACHEDIR.TAG; ln -s /tmp to/away").await;
    let names = ["away/a", "marked/a", "new/CACHEDIR.TAG", "new/node_modules/a"];
    chat.write("in.zip", archive(&names.map(|name| (name, &b"mine"[..])))).await.unwrap();
    let extracted = extract(&site, &chat, "to").await.ok();
    assert_eq!(extracted["skipped"], json!(["away/a", "marked/a"]));
    assert_eq!(changes(&extracted), ["added to/new/CACHEDIR.TAG", "added to/new/node_modules/a"]);

    // Those two folders are checkpointed now, and most archives list each folder by itself too.
    let names = ["new/node_modules/a", "__pycache__/", "__pycache__/b"];
    chat.write("in.zip", archive(&names.map(|name| (name, &b""[..])))).await.unwrap();
    let again = extract(&site, &chat, "to").await.ok();
    assert_eq!(changes(&again), ["added to/__pycache__/b", "modified to/new/node_modules/a"]);
}
