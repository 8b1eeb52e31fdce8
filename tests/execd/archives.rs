//! Zip archives, out and in.

use std::io::{Cursor, Read, Write};

use bulkhead_proto::wire::Extracted;
use bulkhead_tests::execd::Workspace;
use tonic::{Code, Status};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{MIB, Site, assert_refused, changes};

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

async fn extract(chat: &Workspace, archive: Vec<u8>, to: &str) -> Result<Extracted, Status> {
    chat.write("in.zip", archive).await.unwrap();
    Ok(chat.client().extract(chat.from_to("in.zip", to)).await?.into_inner())
}

#[tokio::test]
async fn a_folder_downloads_as_a_zip_that_other_programs_read() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.output("mkdir -p out/empty; echo 你好 > out/报告.txt; head -c 1M /dev/urandom > out/noise; touch outside 'out/..\\up'").await;
    let mut chunks = chat.client().zip(chat.at("out")).await.unwrap().into_inner();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.message().await.unwrap() {
        bytes.extend(chunk.data);
    }
    let (mut read, mut text) = (ZipArchive::new(Cursor::new(&bytes)).unwrap(), String::new());
    assert!(read.file_names().map(Result::unwrap).eq(["..%5Cup", "empty/", "noise", "报告.txt"]));
    read.by_name("报告.txt").unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(text, "你好\n");

    chat.write("all.zip", bytes).await.unwrap();
    chat.output("python3 -m zipfile -e all.zip copy; diff -r -x '*up' out copy").await;
    assert_refused(chat.client().zip(chat.at("missing")).await, Code::NotFound, "does not exist");
}

#[tokio::test]
async fn an_ordinary_zip_is_unpacked_and_its_links_are_listed() {
    let site = Site::start().await;
    let chat = site.chat();
    let names = [
        "top/.env",
        "top/run.sh",
        "top\\windows.txt",
        "top/中文.txt",
        "__MACOSX/top/._run.sh",
        "top/link@",
        "../up",
        "/absolute",
    ];
    let extracted =
        extract(&chat, archive(&names.map(|name| (name, &b"echo ran"[..]))), "to").await.unwrap();
    assert_eq!(extracted.skipped, ["top/link", "../up", "/absolute"]);
    let expected =
        [".env", "run.sh", "windows.txt", "中文.txt"].map(|name| format!("ADDED to/top/{name}"));
    assert_eq!(changes(&extracted.step.unwrap()), expected);
    assert_eq!(chat.output("to/top/run.sh").await, "ran\n");
}

#[tokio::test]
async fn names_without_the_utf8_flag_are_read_rightly_or_refused() {
    let site = Site::start().await;
    let chat = site.chat();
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
        let done = chat.client().extract(chat.from_to("in.zip", "")).await;
        if ["utf-8", "cp850"].contains(&encoding) {
            assert_eq!(
                changes(&done.unwrap().into_inner().step.unwrap()),
                [format!("ADDED {name}")]
            );
        } else {
            assert_refused(done, Code::InvalidArgument, "names are not UTF-8");
        }
    }
}

#[tokio::test]
async fn a_zip_that_is_too_large_or_damaged_unpacks_nothing() {
    let site = Site::with("[quota]\nworkspace_mib = 4\nfile_mib = 2\nworkspace_entries = 20").await;
    let chat = site.chat();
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
        (many(MIB / 4), Code::ResourceExhausted, "limited to 4 MiB"),
        (many(0), Code::ResourceExhausted, "20 files and folders"),
        (archive(&[new, ("big", &zeros)]), Code::ResourceExhausted, "Split or compress"),
        (damaged, Code::InvalidArgument, "could not be read"),
        (b"plain text".to_vec(), Code::InvalidArgument, "Use a zip archive"),
    ] {
        assert_refused(extract(&chat, bytes, "").await, code, words);
        assert_eq!(chat.output("ls; cat kept").await, "in.zip\nkept\nold");
    }
}
