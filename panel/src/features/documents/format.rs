//! What kind of file something is, by its name and first bytes. Nothing is parsed here.

/// Enough of a file's start to tell its kind.
pub const START_BYTES: u64 = 1024;

const OFFICE: &[&str] =
    &["docx", "xlsx", "xlsb", "pptx", "doc", "xls", "ppt", "odt", "ods", "odp", "epub", "msg"];
/// Text, but not as its reader sees it.
const ENCODED: &[&str] = &["eml", "ipynb"];

/// The extension in lower case, with other spellings of a kind folded into the usual one.
pub fn named_kind(name: &str) -> String {
    let extension = name.rsplit_once('.').map_or("", |(_, end)| end).trim().to_ascii_lowercase();
    match extension.as_str() {
        "docm" | "dotx" => "docx",
        "xlsm" | "xltx" => "xlsx",
        "pptm" | "ppsx" | "potx" => "pptx",
        "markdown" => "md",
        "htm" => "html",
        other => other,
    }
    .to_owned()
}

/// `None` for what needs no reader. That includes the text which many programs export as `.xls`.
pub fn document_kind(name: &str, start: &[u8]) -> Option<&'static str> {
    let named = named_kind(name);
    let start = &start[..start.len().min(START_BYTES as usize)];
    let has_pdf_mark = || start.windows(5).any(|bytes| bytes == b"%PDF-");
    if start.starts_with(b"%PDF-") || (named == "pdf" && has_pdf_mark()) {
        Some("pdf")
    } else if start.starts_with(b"{\\rtf") {
        Some("rtf")
    } else if start.starts_with(b"PK") || start.starts_with(b"\xd0\xcf\x11\xe0") {
        OFFICE.iter().copied().find(|kind| *kind == named)
    } else {
        ENCODED.iter().copied().find(|kind| *kind == named)
    }
}

pub fn is_workbook(kind: &str) -> bool {
    matches!(kind, "xlsx" | "xlsb" | "xls" | "ods")
}

/// Also the kinds that providers do not take, which are shown to models as JPEG.
pub fn picture_kind(start: &[u8]) -> Option<&'static str> {
    match start {
        [_, _, _, _, b'f', b't', b'y', b'p', brand @ ..]
            if [b"heic", b"heix", b"mif1", b"avif"].iter().any(|it| brand.starts_with(*it)) =>
        {
            Some("heic")
        }
        [b'I', b'I', 42, 0, ..] | [b'M', b'M', 0, 42, ..] => Some("tiff"),
        [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => Some("bmp"),
        _ => crate::features::chats::images::media_type(start)?.strip_prefix("image/"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contents_outrank_the_name() {
        assert_eq!(document_kind("REPORT.PDF", b"\xef\xbb\xbf%PDF-1.7"), Some("pdf"));
        assert_eq!(document_kind("download", b"%PDF-1.7"), Some("pdf"));
        assert_eq!(document_kind("notes.txt", b"A PDF starts with %PDF-"), None);
        assert_eq!(document_kind("Budget.XLSM", b"PK\x03\x04"), Some("xlsx"));
        assert_eq!(document_kind("export.xls", b"name\tprice\n"), None);
        assert_eq!(document_kind("letter.doc", b"{\\rtf1"), Some("rtf"));
        assert_eq!(document_kind("archive.zip", b"PK\x03\x04"), None);
        assert_eq!(picture_kind(b"BMW,Audi,Fiat\n"), None);
    }
}
