//! Outlook's msg files ([MS-OXMSG]): a compound file with a stream for each property.

use std::io::{Cursor, Read};

use cfb::CompoundFile;
use encoding_rs::{Encoding, UTF_16LE, WINDOWS_1252};
use mail_parser::DateTime;

use super::{Attachment, heading, person};
use crate::documents::problem::Result;
use crate::documents::prose::{Prose, plain_html};

const SUBJECT: u16 = 0x0037;
const SENT_AT: u16 = 0x0039;
const RECIPIENT_TYPE: u16 = 0x0c15;
const SENDER_NAME: u16 = 0x0c1a;
const BODY: u16 = 0x1000;
const HTML: u16 = 0x1013;
const NAME: u16 = 0x3001;
const ATTACHED: u16 = 0x3701;
const HTML_CODE_PAGE: u16 = 0x3fde;
// Each of these is tried in turn.
const SENDER_ADDRESS: [u16; 2] = [0x5d01, 0x0c1f];
const ADDRESS: [u16; 2] = [0x39fe, 0x3003];
const FILE_NAME: [u16; 3] = [0x3707, 0x3704, NAME];
const CODE_PAGE: [u16; 2] = [0x3ffd, HTML_CODE_PAGE];
const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
const MAX_NESTING: usize = 3;

struct Store<'a> {
    file: CompoundFile<Cursor<&'a [u8]>>,
    encoding: &'static Encoding,
}

pub fn outlook(bytes: &[u8]) -> Result<Prose> {
    let mut store = Store { file: CompoundFile::open(Cursor::new(bytes))?, encoding: WINDOWS_1252 };
    store.encoding =
        CODE_PAGE.iter().find_map(|id| store.code_page("", *id)).unwrap_or(WINDOWS_1252);
    let mut attachments = Vec::new();
    Ok(Prose::mail(store.message("", 0, &mut attachments), attachments))
}

impl Store<'_> {
    fn message(
        &mut self,
        folder: &str,
        nesting: usize,
        attachments: &mut Vec<Attachment>,
    ) -> String {
        let sent = self.number(folder, SENT_AT).map(|tenths_of_microseconds| {
            let seconds = tenths_of_microseconds / 10_000_000 - SECONDS_FROM_1601_TO_1970;
            DateTime::from_timestamp(seconds).to_rfc3339()
        });
        let mut html = heading(&[
            ("Subject", self.text(folder, &[SUBJECT])),
            (
                "From",
                person(&self.text(folder, &[SENDER_NAME]), &self.text(folder, &SENDER_ADDRESS)),
            ),
            ("To", self.recipients(folder, 1)),
            ("Cc", self.recipients(folder, 2)),
            ("Bcc", self.recipients(folder, 3)),
            ("Date", sent.unwrap_or_default()),
        ]);
        html += &self.body(folder);
        for attached in self.folders(folder, "__attach_") {
            let inner = format!("{attached}/__substg1.0_{ATTACHED:04X}000D");
            if self.file.is_storage(&inner) && nesting < MAX_NESTING {
                html += "<h2>Attached mail</h2>";
                html += &self.message(&inner, nesting + 1, attachments);
            } else {
                let bytes = self.property(&attached, ATTACHED, "0102").unwrap_or_default();
                attachments.push(Attachment::new(&self.text(&attached, &FILE_NAME), &bytes));
            }
        }
        html
    }

    fn body(&mut self, folder: &str) -> String {
        if let Some(html) = self.property(folder, HTML, "0102") {
            let encoding = self.code_page(folder, HTML_CODE_PAGE).unwrap_or(self.encoding);
            return encoding.decode(&html).0.into_owned();
        }
        match self.text(folder, &[BODY]) {
            text if text.is_empty() => "<p>[It has no plain or HTML body.]</p>".into(),
            text => plain_html(&text),
        }
    }

    fn recipients(&mut self, folder: &str, kind: i32) -> String {
        let mut people = Vec::new();
        for recipient in self.folders(folder, "__recip_") {
            if self.number(&recipient, RECIPIENT_TYPE).unwrap_or(1) as i32 == kind {
                people.push(person(
                    &self.text(&recipient, &[NAME]),
                    &self.text(&recipient, &ADDRESS),
                ));
            }
        }
        people.join(", ")
    }

    fn folders(&self, parent: &str, prefix: &str) -> Vec<String> {
        let entries = self.file.read_storage(format!("{parent}/")).into_iter().flatten();
        let entries = entries.filter(|entry| entry.name().starts_with(prefix));
        entries.map(|entry| format!("{parent}/{}", entry.name())).collect()
    }

    fn text(&mut self, folder: &str, ids: &[u16]) -> String {
        let forms = [("001F", UTF_16LE), ("001E", self.encoding)];
        let mut places = ids.iter().flat_map(|id| forms.map(|form| (*id, form)));
        let text = places.find_map(|(id, (kind, encoding))| {
            Some(encoding.decode(&self.property(folder, id, kind)?).0.replace('\0', ""))
        });
        text.unwrap_or_default()
    }

    fn code_page(&mut self, folder: &str, id: u16) -> Option<&'static Encoding> {
        codepage::to_encoding(self.number(folder, id)? as u16)
    }

    /// Values of a fixed size are entries of 16 bytes, after a header whose length varies.
    fn number(&mut self, folder: &str, id: u16) -> Option<i64> {
        let table = self.stream(&format!("{folder}/__properties_version1.0"))?;
        let mut entries = table.rchunks_exact(16);
        let entry = entries.find(|entry| entry[2..4] == id.to_le_bytes())?;
        Some(i64::from_le_bytes(*entry.last_chunk()?))
    }

    fn property(&mut self, folder: &str, id: u16, kind: &str) -> Option<Vec<u8>> {
        self.stream(&format!("{folder}/__substg1.0_{id:04X}{kind}"))
    }

    fn stream(&mut self, path: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.open_stream(path).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}
