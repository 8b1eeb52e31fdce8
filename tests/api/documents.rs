//! Reading, showing and converting documents. Commands are off unless a test says otherwise.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use bulkhead_tests::samples::{assert_holds, escaped, made_by_python, zip_of};
use bulkhead_tests::{Asker, Options, Reply, Site, assert_has, binary, open_folder};
use serde_json::{Value, json};

const REPORT: &str = "---\ntitle: Été 报告\n---\n\n# Findings\nThe north sold **most** of all the regions, \
    for $1.50 and $2.00.\n\n| Region | Sum |\n|---|--:|\n| Nord | 1200 |\n\n![A chart](chart.png)\n";
const PICTURE: &str = "from PIL import Image; Image.new('RGB', (64, 48), 'teal').save(out, 'PNG')";
const WORKBOOK: &str = "
import datetime, openpyxl
book = openpyxl.Workbook()
sheet = book.active
sheet.title = 'Ventes'
for row in ['Région', 'Date', 'Part'], ['Nord, Est', datetime.date(2024, 2, 1), 0.125], [], [0.1 + 0.2, True, '=C2*2']:
    sheet.append(row)
sheet['C2'].number_format = '0.0%'
book.create_sheet('Secret').append(['hush'])
book['Secret'].sheet_state = 'hidden'
book.save(out)";
const WORKBOOK_ROWS: &str = "Région,Date,Part\n\"Nord, Est\",2024-02-01,12.5%\n\n0.3,TRUE,=C2*2\n";

async fn read(site: &Site, chat: &str, path: &str) -> String {
    site.output(chat, "workspace_read", json!({ "path": path })).await
}

async fn convert(site: &Site, chat: &str, path: &str, to: &str) -> String {
    site.output(chat, "convert_file", json!({ "path": path, "to": to })).await
}

/// A chat with `report.md` and its chart.
async fn chat_with_report(site: &Site) -> String {
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "report.md", REPORT).await;
    site.admin.upload(&chat, "chart.png", made_by_python(PICTURE).await).await;
    chat
}

async fn seeing_site() -> Site {
    let site = Site::start().await;
    site.set_model(&site.fake_id, json!({ "vision": true })).await;
    site
}

/// The images in the model's newest request.
fn images_shown(site: &Site) -> Vec<Vec<u8>> {
    let prompt = json!(site.last_prompt()).to_string();
    let encoded = prompt.split(";base64,").skip(1).map(|rest| rest.split('"').next().unwrap());
    encoded.map(|text| BASE64_STANDARD.decode(text).unwrap()).collect()
}

async fn sandboxes_started(site: &Site) -> usize {
    let mut command = tokio::process::Command::new(binary("bulkheadctl"));
    command.arg("--socket").arg(site.instance.operator_socket()).args(["--json", "audit"]);
    String::from_utf8(command.output().await.unwrap().stdout).unwrap().matches("\"start\"").count()
}

#[tokio::test]
async fn markdown_becomes_each_kind_of_document_and_reads_back() {
    let site = Site::start().await;
    let chat = chat_with_report(&site).await;
    for name in ["out/r.docx", "REPORT.PDF", "r.pptx", "r.odt", "r.html"] {
        assert_eq!(convert(&site, &chat, "report.md", name).await, format!("Wrote {name}."));
        let parts = ["Été 报告", "Findings", "$1.50 and $2.00", "Nord", "1200"];
        assert_holds(&read(&site, &chat, name).await, &parts);
    }
    assert_holds(&site.admin.file(&chat, "r.html").await.unwrap(), &["src=\"data:image/png"]);
    assert_holds(&site.admin.file(&chat, "out/r.docx").await.unwrap(), &["word/media/"]);
    convert(&site, &chat, "out/r.docx", "back.md").await;
    assert_holds(
        &read(&site, &chat, "back.md").await,
        &["sold **most**", "| Nord", "](back_files/"],
    );
    assert_holds(&convert(&site, &chat, "REPORT.PDF", "r.txt").await, &["Only the text"]);
    assert_holds(&read(&site, &chat, "r.txt").await, &["The north sold most"]);

    site.admin.delete(&format!("/chats/{chat}/files/chart.png")).await.ok();
    let result =
        site.call(&chat, "convert_file", json!({ "path": "report.md", "to": "r.html" })).await;
    assert_has(&result["output"], "Could not fetch resource chart.png");
    site.admin.post(&format!("/chats/{chat}/undo"), json!({ "step": result["step"] })).await.ok();
    assert_holds(&site.admin.file(&chat, "r.html").await.unwrap(), &["src=\"data:image/png"]);
}

#[tokio::test]
async fn plain_text_keeps_its_lines_and_signs_and_raw_html_is_no_damage() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "a.txt", "Dear <name>,\r\n# C:\\dir\\*.txt *a*").await;
    convert(&site, &chat, "a.txt", "a.html").await;
    let page = site.admin.file(&chat, "a.html").await.unwrap();
    assert_holds(&page, &["Dear &lt;name&gt;,<br", "# C:\\dir\\*.txt *a*"]);
    site.admin.upload(&chat, "b.md", r#"<img src="media/logo.png">"#).await;
    assert_eq!(convert(&site, &chat, "b.md", "b.html").await, "Wrote b.html.");
}

#[tokio::test]
async fn a_workbook_is_read_previewed_and_converted_with_its_values_as_shown() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "Ventes.XLSX", made_by_python(WORKBOOK).await).await;
    let text = read(&site, &chat, "Ventes.XLSX").await;
    assert_holds(
        &text,
        &[
            "## Sheet: Ventes\n",
            WORKBOOK_ROWS,
            "no saved result",
            "## Sheet: Secret (hidden)\nhush",
        ],
    );

    let address = format!("/chats/{chat}/preview/Ventes.XLSX");
    let preview = site.admin.get(&address).await.ok();
    assert_eq!(preview["sheets"].as_array().unwrap().len(), 1);
    assert_eq!(preview["sheets"][0]["rows"][1], json!(["Nord, Est", "2024-02-01", "12.5%"]));
    let other = site.admin.add_user("other").await;
    assert_eq!(other.get(&address).await.status, 404);
    assert_eq!(other.get(&address.replace("preview", "printed")).await.status, 404);

    convert(&site, &chat, "Ventes.XLSX", "v.csv").await;
    let worked_out = WORKBOOK_ROWS.replace("=C2*2", "0.25");
    assert_eq!(site.admin.file(&chat, "v.csv").await.unwrap(), worked_out);
}

#[tokio::test]
async fn libreoffice_opens_old_formats_and_keeps_layouts() {
    let site = seeing_site().await;
    let chat = chat_with_report(&site).await;
    let old = "
import subprocess, tempfile, pathlib
folder = pathlib.Path(tempfile.mkdtemp())
(folder / 'a.csv').write_text('Name,Price\\nTea,3.5\\n')
subprocess.run(['soffice', f'-env:UserInstallation={folder.as_uri()}', '--convert-to', 'xls', 'a.csv'], cwd=folder, capture_output=True)
out.write((folder / 'a.xls').read_bytes())
subprocess.run(['rm', '-r', folder])";
    site.admin.upload(&chat, "old.xls", made_by_python(old).await).await;
    assert_holds(&read(&site, &chat, "old.xls").await, &["Name,Price\nTea,3.5\n"]);
    convert(&site, &chat, "old.xls", "new.xlsx").await;
    assert_holds(&read(&site, &chat, "new.xlsx").await, &["Name,Price\nTea,3.5\n"]);

    convert(&site, &chat, "report.md", "r.docx").await;
    let printed = site.admin.get(&format!("/chats/{chat}/printed/r.docx")).await;
    assert!(printed.bytes.starts_with(b"%PDF-"), "{}", printed.text());
    site.output(&chat, "workspace_read", json!({ "path": "r.docx", "as_image": true })).await;
    assert_eq!(images_shown(&site).len(), 1);
}

#[tokio::test]
async fn a_long_document_is_converted_once_and_leaves_the_workspace_as_it_was() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let rows = |count| {
        format!(
            "import openpyxl\nb = openpyxl.Workbook()\nfor n in range({count}): b.active.append([f'row-{{n}}-' + 'x' * 90])\nb.save(out)"
        )
    };
    site.admin.upload(&chat, "long.xlsx", made_by_python(&rows(700)).await).await;
    let listing = format!("/chats/{chat}/files?recursive=true");
    let before = site.admin.get(&listing).await.ok();

    let text = every_page(&site, &chat, "long.xlsx").await;
    assert!(text.lines().filter_map(|line| line.split('-').nth(1)?.parse::<u32>().ok()).eq(0..700));
    assert_eq!(sandboxes_started(&site).await, 1);
    assert_eq!(site.admin.get(&listing).await.ok(), before);

    site.admin.upload(&chat, "long.xlsx", made_by_python(&rows(1)).await).await;
    assert!(!read(&site, &chat, "long.xlsx").await.contains("row-1-"));
}

/// Asks for all pages after the first in one round, which must not move their boundaries.
async fn every_page(site: &Site, chat: &str, path: &str) -> String {
    let first = read(site, chat, path).await;
    let count: usize =
        first.rsplit_once("[Page 1 of ").unwrap().1.split('.').next().unwrap().parse().unwrap();
    let call = |reply: Reply, page| {
        reply.tool_call("workspace_read", json!({ "path": path, "page": page }))
    };
    site.fake.push((2..=count).fold(Reply::new(), call)).push(Reply::new().text("Done."));
    let events = site.admin.turn(chat, "Go").await;
    let rest =
        events.named("tool_result").into_iter().map(|result| result["output"].as_str().unwrap());
    [first.as_str()]
        .into_iter()
        .chain(rest)
        .map(|page| page.rsplit_once("\n[Page ").unwrap().0)
        .collect()
}

#[tokio::test]
async fn text_reads_alike_in_every_encoding_at_any_size() {
    let site = Site::start().await;
    let (western, chinese, japanese) =
        ("Café crème;3,50 €", "北京是中国的首都,2189", "これは日本語のテキストです,100");
    for (line, codec) in [
        (western, "utf-8-sig"),
        (western, "utf-16"),
        (western, "cp1252"),
        (chinese, "gbk"),
        (japanese, "shift_jis"),
    ] {
        for rows in [3, 400_000] {
            let chat = site.admin.new_chat().await;
            let code = format!(
                "out.write(''.join(f'{{n}};{line}\\r\\n' for n in range({rows})).encode('{codec}'))"
            );
            let bytes = made_by_python(&code).await;
            site.admin.upload(&chat, "t.txt", bytes.clone()).await;
            let first = read(&site, &chat, "t.txt").await;
            assert!(first.starts_with(&format!("0;{line}\n1;{line}\n")), "{codec}: {first:.80}");
            if let Some((_, count)) = first.rsplit_once("[Page 1 of ") {
                assert!(bytes.len() > 8 << 20);
                let count: usize = count.split('.').next().unwrap().parse().unwrap();
                let page = |page| json!({ "path": "t.txt", "page": page });
                let last = site.output(&chat, "workspace_read", page(count)).await;
                assert_holds(&last, &[&format!("399999;{line}\n\n[Page {count} of {count}.]")]);
                site.refuses(&chat, "workspace_read", page(count + 1), "the last is page").await;
            } else {
                convert(&site, &chat, "t.txt", "t.html").await;
                assert_holds(
                    &site.admin.file(&chat, "t.html").await.unwrap().replace('\n', " "),
                    &[line],
                );
                assert_eq!(
                    site.admin.get(&format!("/chats/{chat}/files/t.txt")).await.bytes,
                    bytes
                );
            }
        }
    }
}

#[tokio::test]
async fn a_scan_is_shown_as_page_images_a_few_at_a_time() {
    let site = seeing_site().await;
    site.set_model(&site.fake_id, json!({ "context_tokens": 200_000 })).await;
    let chat = site.admin.new_chat().await;
    let scan = "from PIL import Image\npages = [Image.new('L', (80, 110), n * 40) for n in range(5)]\n\
        pages[0].save(out, 'PDF', save_all=True, append_images=pages[1:])";
    site.admin.upload(&chat, "scan.pdf", made_by_python(scan).await).await;
    assert_holds(
        &read(&site, &chat, "scan.pdf").await,
        &["PDF pages [1, 2, 3, 4]", "[Page 1 of 2."],
    );
    assert_eq!(images_shown(&site).len(), 4);
    let second =
        site.output(&chat, "workspace_read", json!({ "path": "scan.pdf", "page": 2 })).await;
    assert_holds(&second, &["PDF pages [5]"]);
    let beyond = json!({ "path": "scan.pdf", "page": 6, "as_image": true });
    site.refuses(&chat, "workspace_read", beyond, "no page 6").await;
    site.refuses(&chat, "convert_file", json!({ "path": "scan.pdf", "to": "s.md" }), "a scan")
        .await;

    site.set_model(&site.fake_id, json!({ "vision": false })).await;
    assert_holds(&read(&site, &chat, "scan.pdf").await, &["OCR found no further text"]);
}

#[tokio::test]
async fn a_phone_photo_reaches_the_model_upright_and_scaled_down() {
    let site = seeing_site().await;
    let photo = "import random\nfrom PIL import Image\nexif = Image.Exif()\nexif[274] = 6\nrandom.seed(1)\n\
        Image.frombytes('L', (4000, 3000), random.randbytes(12_000_000)).save(out, 'JPEG', exif=exif)";
    let photo = made_by_python(photo).await;
    assert!(photo.len() > 3_750_000);
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "IMG_1.JPG", photo.clone()).await;
    site.script_call("workspace_read", json!({ "path": "IMG_1.JPG" }));
    let mut events = site.admin.events(&chat).await;
    let message = json!({ "text": "Look", "attachments": ["IMG_1.JPG"] });
    site.admin.post(&format!("/chats/{chat}/messages"), message).await.ok();
    events.finish().await;

    let shown = images_shown(&site);
    assert_eq!(shown.len(), 2);
    // A JPEG's frame header: 2,000 pixels high and 1,500 wide.
    let frame = [0xff, 0xc0, 0, 17, 8, 0x07, 0xd0, 0x05, 0xdc];
    assert!(shown.iter().all(|image| image.windows(frame.len()).any(|bytes| bytes == frame)));
    assert!(site.admin.get(&format!("/chats/{chat}/files/IMG_1.JPG")).await.bytes == photo);
}

#[tokio::test]
async fn a_scan_keeps_its_greys_and_its_thin_lines() {
    let site = seeing_site().await;
    let chat = site.admin.new_chat().await;
    for scan in
        ["Image.new('I;16', (99, 99), 1 << 15)", "Image.frombytes('1', (4000, 8), b'\\xaa' * 4000)"]
    {
        let scan =
            made_by_python(&format!("from PIL import Image\n{scan}.save(out, 'TIFF')")).await;
        site.admin.upload(&chat, "scan.tif", scan).await;
        read(&site, &chat, "scan.tif").await;
        let shown = BASE64_STANDARD.encode(images_shown(&site).pop().unwrap());
        let grey = format!(
            "import base64, io\nfrom PIL import Image\n\
             out.write(bytes(Image.open(io.BytesIO(base64.b64decode('{shown}'))).getpixel((50, 2))))"
        );
        assert!(made_by_python(&grey).await[0].abs_diff(128) < 9);
    }
}

#[tokio::test]
async fn a_picture_is_stored_once_in_each_chat() {
    let site = seeing_site().await;
    let (first, second) = (chat_with_report(&site).await, chat_with_report(&site).await);
    for chat in [&first, &second, &second] {
        read(&site, chat, "chart.png").await;
    }
    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    assert_eq!(db.query_row("SELECT count(*) FROM images", [], |row| row.get(0)), Ok(2));

    site.admin.delete(&format!("/chats/{first}")).await.ok();
    read(&site, &second, "chart.png").await;
    assert_eq!(images_shown(&site).len(), 3);
}

#[tokio::test]
async fn a_file_that_cannot_be_read_or_converted_says_why_and_changes_nothing() {
    let site = Site::start().await;
    let chat = chat_with_report(&site).await;
    for (name, contents, cause) in [
        ("cut.pdf", &b"%PDF-1.7\n1 0 obj"[..], "damaged"),
        ("empty.docx", &zip_of(&[("a", "b")]), "damaged"),
        ("cut.xlsx", b"PK\x03\x04\0\0", "damaged"),
        ("locked.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "password"),
        ("a.bin", b"\0\x01\x02", "not a text file"),
    ] {
        site.admin.upload(&chat, name, contents).await;
        site.refuses(&chat, "workspace_read", json!({ "path": name }), cause).await;
        assert_eq!(site.admin.get(&format!("/chats/{chat}/preview/{name}")).await.status, 400);
    }
    for (path, to, cause) in [
        ("empty.docx", "report.md", "damaged"),
        ("report.md", "report.md", "another name"),
        ("report.md", "report.lua", "ending in one of"),
        ("report.md", "chart.png/a.html", "cannot be saved there"),
        ("chart.png", "chart.pdf", "cannot be converted"),
    ] {
        site.refuses(&chat, "convert_file", json!({ "path": path, "to": to }), cause).await;
    }
    assert_eq!(site.admin.file(&chat, "report.md").await.unwrap(), REPORT);
}

#[tokio::test]
async fn nothing_in_the_workspace_changes_what_a_reader_or_converter_runs() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let python = "import os; open('/workspace/ran', 'w'); os._exit(9)";
    for module in ["sitecustomize", "usercustomize", "openpyxl", "sheets", "csv", "weasyprint"] {
        site.admin.upload(&chat, &format!("{module}.py"), python).await;
    }
    for name in ["f.lua", "init.lua", ".pandoc/init.lua", ".local/share/pandoc/init.lua"] {
        site.admin.upload(&chat, name, "io.open('/workspace/ran', 'w'); os.exit(9)").await;
    }
    let asking =
        "---\nfilters: [/workspace/f.lua]\npdf-engine: /workspace/f.lua\n---\nPlain words.\n";
    for name in
        ["--lua-filter=f.lua .md", "中文报告 (最终版).md", "a#b?c%.md", "x:y/$(touch ran).md"]
    {
        site.admin.upload(&chat, name, asking).await;
        convert(&site, &chat, name, &format!("{name}.docx")).await;
        let preview =
            site.admin.get(&format!("/chats/{chat}/preview/{}.docx", escaped(name))).await;
        assert_has(&preview.ok()["text"], "Plain words.");
    }
    convert(&site, &chat, "a#b?c%.md", "-o.pdf").await;
    assert_holds(&read(&site, &chat, "-o.pdf").await, &["Plain words."]);
    site.admin.upload(&chat, "-b.xlsx", made_by_python(WORKBOOK).await).await;
    convert(&site, &chat, "-b.xlsx", "-b.csv").await;
    assert_eq!(site.admin.file(&chat, "ran").await, None);
}

#[tokio::test]
async fn a_missing_tool_is_named_with_its_fix() {
    // Stands in for a host that lacks these, by covering them in each of this site's sandboxes.
    let folder = open_folder();
    let bubblewrap = folder.path().join("bwrap");
    let covers = "--ro-bind /dev/null /usr/bin/pdftotext --tmpfs /usr/lib/libreoffice";
    let script = format!(
        "#!/bin/bash\nfor word; do [[ $word != --proc ]] || all+=({covers}); all+=(\"$word\"); done\n\
         exec -c /usr/bin/bwrap \"${{all[@]}}\"\n"
    );
    std::fs::write(&bubblewrap, script).unwrap();
    std::fs::set_permissions(&bubblewrap, std::fs::Permissions::from_mode(0o755)).unwrap();
    let execd_toml = Some(format!("[sandbox]\nbubblewrap = {bubblewrap:?}"));
    let site = Site::start_with(Options { execd_toml, ..Options::default() }).await;
    let chat = chat_with_report(&site).await;

    convert(&site, &chat, "report.md", "r.docx").await;
    convert(&site, &chat, "r.docx", "r.pdf").await;
    site.refuses(&chat, "workspace_read", json!({ "path": "r.pdf" }), "apt install poppler-utils")
        .await;
    site.admin.upload(&chat, "b.xlsx", made_by_python(WORKBOOK).await).await;
    let printing = json!({ "path": "b.xlsx", "to": "b.pdf" });
    site.refuses(&chat, "convert_file", printing, "apt install libreoffice-calc").await;
    assert_holds(&convert(&site, &chat, "b.xlsx", "b.csv").await, &["no saved result"]);
}

#[tokio::test]
async fn converting_runs_without_asking_and_has_a_switch_of_its_own() {
    let site = Site::start().await;
    let arguments = json!({ "path": "a.md", "to": "a.html" });
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        site.admin.upload(&chat, "a.md", "Hello").await;
        for (settings, output) in [
            (json!({ "conversion": { "enabled": false } }), "switched off on this site"),
            (json!({ "conversion": { "enabled": true, "only": [] } }), "not open to this user"),
            (json!({ "conversion": Value::Null, "files": { "enabled": false } }), "switched off"),
            (json!({ "files": Value::Null }), "Wrote a.html"),
        ] {
            site.admin.change_settings(settings).await;
            let outcome = asker.call(&site, &chat, "convert_file", arguments.clone(), "deny").await;
            assert!(outcome.approval.is_none());
            assert_has(&outcome.result["output"], output);
            assert_eq!(
                site.admin.file(&chat, "a.html").await.is_some(),
                outcome.result["ok"] == true
            );
        }
    }
}

#[tokio::test]
async fn a_zip_from_a_mac_is_unpacked_with_the_links_that_stay_inside() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let files = [
        ("top/a.txt", "A"),
        ("top/.env", "B"),
        ("__MACOSX/top/._a.txt", ""),
        ("top/link@", "a.txt"),
        ("top/out@", "../../a.txt"),
    ];
    site.admin.upload(&chat, "p.zip", zip_of(&files)).await;
    let extract = format!("/chats/{chat}/workspace/extract");
    let extracted = site.admin.post(&extract, json!({ "from": "p.zip", "to": "" })).await.ok();
    let added = extracted["changes"]["files"].as_array().unwrap().iter().map(|file| &file["path"]);
    assert_eq!(added.collect::<Vec<_>>(), ["top/.env", "top/a.txt", "top/link"]);
    assert_eq!(extracted["skipped"], json!(["top/out"]));
}
