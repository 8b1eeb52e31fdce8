//! What a model is shown of a document is what a person sees in it.

use bulkhead_tests::Site;
use bulkhead_tests::samples::{assert_holds, made_by_python, zip_of};
use serde_json::json;

const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const SCAN: &str = "
from PIL import Image, ImageDraw, ImageFont
font = ImageFont.truetype('/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf', 28)
def sheet(words):
    page = Image.new('L', (840, 300), 255)
    ImageDraw.Draw(page).text((60, 60), words, font=font, fill=0)
    return page
";

async fn read(site: &Site, name: &str, bytes: impl Into<Vec<u8>>) -> String {
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, name, bytes).await;
    site.output(&chat, "workspace_read", json!({ "path": name })).await
}

/// Each link is named after its kind.
fn links(links: &[(&str, &str)]) -> String {
    let link = |(kind, to): &(&str, &str)| {
        let relationships = format!("{SCHEMAS}/officeDocument/2006/relationships");
        format!("<Relationship Id='{kind}' Type='{relationships}/{kind}' Target='{to}'/>")
    };
    let links: String = links.iter().map(link).collect();
    format!("<Relationships xmlns='{SCHEMAS}/package/2006/relationships'>{links}</Relationships>")
}

fn part(root: &str, contents: &str) -> String {
    let names = [
        ("w", "wordprocessingml/2006/main"),
        ("p", "presentationml/2006/main"),
        ("a", "drawingml/2006/main"),
        ("c", "drawingml/2006/chart"),
        ("r", "officeDocument/2006/relationships"),
    ];
    let names = names.map(|(prefix, name)| format!(" xmlns:{prefix}='{SCHEMAS}/{name}'")).concat();
    format!("<{root}{names}>{contents}</{root}>")
}

fn contract() -> Vec<u8> {
    let run =
        |looks: &str, text: &str| format!("<w:r><w:rPr>{looks}</w:rPr><w:t>{text}</w:t></w:r>");
    let line =
        |looks: &str, text: &str| format!("<w:p><w:pPr>{looks}</w:pPr>{}</w:p>", run("", text));
    let at = |list, level| {
        format!("<w:numPr><w:ilvl w:val='{level}'/><w:numId w:val='{list}'/></w:numPr>")
    };
    let cells = |a: &str, b: &str| format!("<w:tr><w:tc>{a}</w:tc><w:tc>{b}</w:tc></w:tr>");
    let inner = format!("<w:tbl>{}</w:tbl>", cells(&line("", "12"), &line("", "65")));
    let body = [
        line(&at(1, 0), "Scope"),
        line(&at(2, 0), "Payment"),
        line("<w:pStyle w:val='Clause'/>", "Rent is monthly."),
        line("<w:pStyle w:val='Clause'/>", "Late rent costs extra."),
        line(&at(1, 2), "after a week"),
        line(&at(1, 0), "Notice"),
        line(&at(1, 2), "in writing"),
        line(&at(1, 1), "Notice takes a month."),
        format!(
            "<w:p><w:commentRangeStart w:id='1'/>{}{}<w:commentRangeEnd w:id='1'/>{}{}\
             <w:r><w:noBreakHyphen/><w:t>20 </w:t><w:sym w:font='Symbol' w:char='F06D'/></w:r>{}</w:p>",
            run("", "10"),
            run("<w:vertAlign w:val='superscript'/>", "6"),
            run("", " in 10"),
            run("<w:vanish/>", "99"),
            run("", "g"),
        ),
        format!(
            "<w:p><w:r><w:pict><w:txbxContent>{}</w:txbxContent></w:pict></w:r></w:p>",
            line("", "In a box")
        ),
        format!(
            "<w:tbl>{}<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt></w:tbl>",
            cells(&line("", "Berths"), &inner),
            cells(&line("", "Power"), &line("", "7")),
        ),
    ];
    let level = |(level, (form, label)): (usize, (&str, &str))| {
        format!(
            "<w:lvl w:ilvl='{level}'><w:numFmt w:val='{form}'/><w:lvlText w:val='{label}'/></w:lvl>"
        )
    };
    let levels = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")];
    let lists =
        [1, 2].map(|id| format!("<w:num w:numId='{id}'><w:abstractNumId w:val='0'/></w:num>"));
    let levels: String = levels.into_iter().enumerate().map(level).collect();
    let numbering =
        format!("<w:abstractNum w:abstractNumId='0'>{levels}</w:abstractNum>{}", lists.concat());
    let style = format!(
        "<w:style w:type='paragraph' w:styleId='Clause'><w:pPr>{}</w:pPr></w:style>",
        at(1, 1)
    );
    let comment =
        format!("<w:comment w:id='1' w:author='Legal'>{}</w:comment>", line("", "Too many?"));
    let linked = ["numbering", "styles", "header", "comments"].map(|kind| (kind, kind));
    zip_of(&[
        ("_rels/.rels", &links(&[("officeDocument", "word/document.xml")])),
        ("word/_rels/document.xml.rels", &links(&linked)),
        ("word/document.xml", &part("w:document", &format!("<w:body>{}</w:body>", body.concat()))),
        ("word/numbering", &part("w:numbering", &numbering)),
        ("word/styles", &part("w:styles", &style)),
        ("word/header", &part("w:hdr", &line("", "Draft"))),
        ("word/comments", &part("w:comments", &comment)),
    ])
}

#[tokio::test]
async fn a_contract_keeps_its_numbers_and_all_its_parts_when_read_and_converted() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "lease.docx", contract()).await;
    let text = site.output(&chat, "workspace_read", json!({ "path": "lease.docx" })).await;
    let body = [
        "2.2 Late rent",
        "3.2 Notice takes",
        "a) after a week",
        "in 10-20 μg",
        "In a box",
        "Power",
    ];
    assert_holds(&text, &body);
    assert_holds(&text, &["2. Payment", "10⁶", "| Berths | 12 / 65 |", "| Power | 7 |"]);
    assert_holds(&text, &["[Page header: Draft]", "[Comment by Legal on “10⁶”: Too many?]"]);

    let converting = json!({ "path": "lease.docx", "to": "lease.md" });
    assert_holds(
        &site.output(&chat, "convert_file", converting).await,
        &["comments were left out"],
    );
    let converted = site.admin.file(&chat, "lease.md").await.unwrap().replace('\\', "");
    assert_holds(&converted, &body);
    assert_holds(&converted, &["10^6^"]);
}

#[tokio::test]
async fn a_letter_reads_alike_in_each_format_that_libreoffice_saves() {
    let site = Site::start().await;
    let saved = made_by_python(
        "
import json, pathlib, subprocess, tempfile
with tempfile.TemporaryDirectory() as name:
    folder = pathlib.Path(name)
    (folder / 'a.html').write_text('''<meta charset=utf-8><p>Причал: 10<sup>6</sup> litres,
        <s>40</s> 35, 5 <font face=Symbol>m</font>g</p><table border=1><tr><td>Yacht<td><ul><li>12<li>65</ul></table>''')
    for kind in 'docx', 'odt', 'rtf', 'doc':
        subprocess.run(['soffice', f'-env:UserInstallation={folder.as_uri()}', '--infilter=HTML (StarWriter)',
            '--convert-to', kind, 'a.html'], cwd=folder, capture_output=True)
    out.write(json.dumps([[file.name, list(file.read_bytes())] for file in folder.glob('a.[dor]*')]).encode())",
    );
    let saved: Vec<(String, Vec<u8>)> = serde_json::from_slice(&saved.await).unwrap();
    assert_eq!(saved.len(), 4);
    for (name, bytes) in saved {
        let text = read(&site, &name, bytes).await;
        assert_holds(
            &text,
            &["Причал: 10⁶ litres, ~~40~~ 35, 5 μg", "| Yacht |", "12<br>", "65 |"],
        );
    }
}

#[tokio::test]
async fn a_slide_gives_its_number_and_each_point_of_its_chart() {
    let points = |part: &str, points: &[(u8, &str)]| {
        let points =
            points.iter().map(|(at, value)| format!("<c:pt idx='{at}'><c:v>{value}</c:v></c:pt>"));
        format!("<c:{part}><c:numLit>{}</c:numLit></c:{part}>", points.collect::<String>())
    };
    let chart = format!(
        "<c:title><a:p><a:r><a:t>Depth</a:t></a:r></a:p></c:title><c:ser>{}{}</c:ser>",
        points("xVal", &[(0, "17"), (1, "18"), (2, "19")]),
        points("yVal", &[(0, "42.5"), (2, "7")]),
    );
    let shapes = "<p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r><a:t>5 m</a:t></a:r><a:r><a:rPr baseline='30000'/>\
        <a:t>3</a:t></a:r></a:p></p:txBody></p:sp><p:graphicFrame><c:chart r:id='chart'/></p:graphicFrame></p:spTree></p:cSld>";
    let slides = zip_of(&[
        ("_rels/.rels", &links(&[("officeDocument", "/show.xml")])),
        (
            "show.xml",
            &part("p:presentation", "<p:sldIdLst><p:sldId id='256' r:id='slide'/></p:sldIdLst>"),
        ),
        ("_rels/show.xml.rels", &links(&[("slide", "slides/1.xml")])),
        ("slides/1.xml", &part("p:sld", shapes)),
        ("slides/_rels/1.xml.rels", &links(&[("chart", "../chart.xml")])),
        ("chart.xml", &part("c:chartSpace", &chart)),
    ]);
    let text = read(&Site::start().await, "dots.pptx", slides).await;
    assert_holds(&text, &["# Slide 1\n\n5 m³\n\nChart: Depth", "| 17 | 42.5 |", "| 19 | 7 |"]);
}

#[tokio::test]
async fn a_cell_reads_as_it_is_displayed_in_new_and_old_workbooks() {
    let cells = [
        ("40", "\"$\"#,##0.00", "$40.00"),
        ("40", "#,##0.00\\ [$€-407]", "40.00 €"),
        ("2134", "00000", "02134"),
        ("-0.25", "0.0%_);(0.0%)", "(25.0%)"),
        ("1.5625", "[h]:mm", "37:30"),
        ("45323", "dd/mm/yy", "2024-02-01"),
        ("123456789012", "General", "123456789012"),
        ("2960000", "#,##0,,\"M\"", "3M"),
        ("-0.0625", "[h]:mm", "-1:30"),
        ("45352.999999", "yyyy-mm-dd hh:mm:ss", "2024-03-02 00:00:00"),
    ];
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let code = format!(
        "import openpyxl\nbook = openpyxl.Workbook()\nfor row, (value, code, _) in enumerate({}, 2):\n    \
         book.active.cell(row, 2, float(value)).number_format = code\n\
         book.active['B20'] = 'Old'\nbook.active['B20'].font = openpyxl.styles.Font(strike=True)\n\
         book.active['B2'].comment = openpyxl.comments.Comment('Before tax', '')\nbook.save(out)",
        json!(cells)
    );
    site.admin.upload(&chat, "fees.xlsx", made_by_python(&code).await).await;
    site.output(&chat, "convert_file", json!({ "path": "fees.xlsx", "to": "fees.ods" })).await;
    let text = site.output(&chat, "workspace_read", json!({ "path": "fees.xlsx" })).await;
    let rows = cells.map(|(.., shown)| format!(",{shown}\n")).concat();
    assert_holds(&text, &[&format!("## Sheet: Sheet\n\n{rows}"), "[Comment on B2: Before tax]"]);
    let text = site.output(&chat, "workspace_read", json!({ "path": "fees.ods" })).await;
    assert_holds(
        &text,
        &["## Sheet: Sheet\n\n,$40.00\n", ",02134\n", ",37:30\n", ",~~Old~~", "Before tax"],
    );
}

#[tokio::test]
async fn a_pdf_reads_down_its_columns_and_across_its_tables() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let prose =
        ["boats that stay must show their papers", "visitors after dark tie up at the wall"]
            .map(|words| [words; 12].join(" and "));
    let rows = ["Berth", "Power", "Water", "Waste"].map(|item| {
        format!("<tr><td>{item}<td>is charged for each night of the stay<td>is paid before the boat may leave")
    });
    let wrapping = "<tr><td width=50%>The harbour must keep a record of each boat that stays for more than one night at the wall\
        <td>Yes, that is done by the office on each morning and checked again at the end of the week";
    let wrapping = wrapping.repeat(4);
    let page = format!(
        "<h1>10<sup>6</sup> rules</h1><div style='display:flex'><p style='flex:1;margin:0 2em 0 0'>{}<p style='flex:1;margin:0'>{}</div>\
         <table style='break-before:page;width:100%;font-size:9pt'>{}</table>\
         <table style='break-before:page;width:100%'>{wrapping}</table>",
        prose[0],
        prose[1],
        rows.concat()
    );
    site.admin.upload(&chat, "rules.html", page).await;
    site.output(&chat, "convert_file", json!({ "path": "rules.html", "to": "rules.pdf" })).await;
    let text = site.output(&chat, "workspace_read", json!({ "path": "rules.pdf" })).await;
    let paired =
        text.lines().filter(|it| it.contains("The harbour must") && it.contains("Yes, that"));
    assert_eq!(paired.count(), 4, "{text}");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let row = "Power is charged for each night of the stay is paid before the boat may leave Water";
    assert_holds(
        &text,
        &["--- PDF page 1 --- 10⁶ rules", &prose.join(" "), "--- PDF page 2 ---", row],
    );
}

#[tokio::test]
async fn values_that_only_their_looks_set_apart_stay_apart() {
    let site = Site::start().await;
    let page = "<p>10<span style='vertical-align: super'>6</span><div style='display:flex'><b>12</b><i>65</i></div>\
        <table><tr><td>Design<td rowspan=2>USD 500<tr><td>Build</table>";
    let mail = format!("Subject: Fees\nContent-Type: text/html\n\n{page}");
    assert_holds(
        &read(&site, "a.eml", mail).await,
        &["10⁶", "**12** *65*", "| Build | (merged with above) |"],
    );
    let tracked = r"{\rtf1\ansi Due in {\deleted 30}{\revised 60} days}";
    assert_holds(&read(&site, "a.rtf", tracked).await, &["Due in ~~30~~60 days"]);

    let strings = "<si><r><rPr><strike/></rPr><t>40</t></r><r><t>35</t></r></si>";
    let sheet = "<sheetData><row r='1'><c r='A1' t='s'><v>0</v></c></row></sheetData>";
    let book = zip_of(&[
        ("_rels/.rels", &links(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            &part("workbook", "<sheets><sheet name='A' sheetId='1' r:id='worksheet'/></sheets>"),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            &links(&[("worksheet", "worksheets/a.xml"), ("sharedStrings", "sharedStrings.xml")]),
        ),
        ("xl/worksheets/a.xml", &part("worksheet", sheet)),
        ("xl/sharedStrings.xml", &part("sst", strings)),
    ]);
    assert_holds(&read(&site, "a.xlsx", book).await, &["~~40~~35"]);
}

#[tokio::test]
async fn mail_and_notebooks_read_as_their_programs_show_them() {
    let site = Site::start().await;
    let mail = made_by_python(
        "
import email.message, openpyxl
mail, book, attached = email.message.EmailMessage(), openpyxl.Workbook(), io.BytesIO()
mail['Subject'], mail['From'] = 'Счёт', 'Harbour <office@harbour.test>'
mail.set_content('<p>Причал<table><tr><td>12<td>65</table>', subtype='html', charset='koi8-r', cte='base64')
book.active.append(['Power', 7])
book.save(attached)
mail.add_attachment(attached.getvalue(), 'application', 'octet-stream', filename='Fees.XLSX')
mail.add_attachment(b'\\0', 'application', 'octet-stream', filename='a.bin')
out.write(mail.as_bytes())",
    );
    assert_holds(
        &read(&site, "bill.eml", mail.await).await,
        &[
            "Subject: Счёт\nFrom: Harbour <office@harbour.test>\n\nПричал\n\n| 12 | 65 |",
            "## Attachment: Fees.XLSX\n\n## Sheet: Sheet\nPower,7",
            "## Attachment: a.bin\n\n[Not read.",
        ],
    );
    let outputs = json!([
        { "output_type": "stream", "text": ["42\n"] },
        { "output_type": "display_data", "data": { "image/png": "AAAA", "text/plain": "<Figure>" } },
    ]);
    let cell = json!({ "cell_type": "code", "source": ["a = 42\n", "a"], "outputs": outputs });
    let text = read(&site, "work.ipynb", json!({ "cells": [cell] }).to_string()).await;
    assert_holds(&text, &["[Cell 1, code]", "a = 42\na\n", "\n42\n", "(image) <Figure>"]);
}

#[tokio::test]
async fn an_outlook_message_is_read_in_its_own_code_page() {
    use std::io::{Cursor, Write};
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_storage("/__recip_version1.0_#00000000").unwrap();
    let code_page =
        [&[0; 32][..], &[3, 0, 0xfd, 0x3f, 0, 0, 0, 0], &1251u64.to_le_bytes()].concat();
    for (name, bytes) in [
        ("/__properties_version1.0", &code_page[..]),
        ("/__substg1.0_0037001E", b"\xd1\xf7\xb8\xf2"),
        ("/__substg1.0_1000001F", b"4\x000\x00"),
        ("/__recip_version1.0_#00000000/__substg1.0_3003001E", b"office@harbour.test"),
    ] {
        file.create_stream(name).unwrap().write_all(bytes).unwrap();
    }
    let text = read(&Site::start().await, "bill.msg", file.into_inner().into_inner()).await;
    assert_eq!(text.trim_end(), "Subject: Счёт\nTo: office@harbour.test\n\n40");
}

#[tokio::test]
async fn a_scan_is_read_by_ocr_in_a_chat_and_found_in_a_project() {
    let site = Site::start().await;
    site.set_model(&site.fake_id, json!({ "vision": false })).await;
    let pdf = "sheet('Rules of the harbour').save(out, 'PDF', save_all=True, append_images=[sheet('The mooring fee is 1265 euros')])";
    let pdf = made_by_python(&format!("{SCAN}{pdf}")).await;
    let second =
        "--- PDF page 2 ---\n[Read by OCR, which can misread.]\nThe mooring fee is 1265 euros";
    assert_holds(&read(&site, "scan.pdf", pdf.clone()).await, &["Rules of the harbour", second]);
    let photo =
        made_by_python(&format!("{SCAN}sheet('Receipt for two fenders').save(out, 'PNG')")).await;
    assert_holds(&read(&site, "photo.png", photo).await, &["Receipt for two fenders"]);

    let project =
        site.admin.post("/projects", json!({ "name": "Harbour" })).await.ok()["id"].take();
    let documents = format!("/projects/{}/documents", project.as_str().unwrap());
    site.admin.put_bytes(&format!("{documents}/scan.pdf"), pdf).await.ok();
    let blank = made_by_python(&format!("{SCAN}sheet('').save(out, 'PDF')")).await;
    let blank = site.admin.put_bytes(&format!("{documents}/blank.pdf"), blank).await.ok();
    bulkhead_tests::assert_has(&blank["problem"], "No text was found");
    let chat = site.admin.new_chat().await;
    site.admin.patch(&format!("/chats/{chat}"), json!({ "project": project })).await.ok();
    let found = site.output(&chat, "project_search", json!({ "query": "mooring" })).await;
    assert_holds(&found, &["1265 euros"]);

    let pdf = "sheet('Buoys are red').save(out, 'PDF', save_all=True, append_images=[sheet('') for _ in range(3)])";
    let pdf = made_by_python(&format!("{SCAN}{pdf}")).await;
    let long = site.admin.put_bytes(&format!("{documents}/long.pdf"), pdf.clone()).await.ok();
    assert_eq!([&long["reading"], &long["parts"]], [&json!(true), &json!(0)]);
    let read_in_the_end = async || {
        let mut project = site.admin.get(documents.trim_end_matches("/documents")).await.ok();
        Some(project["documents"][1].take()).filter(|document| document["reading"] == false)
    };
    let read = bulkhead_tests::eventually("the scan to be read", read_in_the_end).await;
    assert_eq!([&read["problem"], &read["created_at"]], [&json!(null), &long["created_at"]]);
    assert_holds(
        &site.output(&chat, "project_search", json!({ "query": "buoys" })).await,
        &["red"],
    );
    assert_eq!(site.admin.get(&format!("{documents}/long.pdf")).await.bytes, pdf);
}
