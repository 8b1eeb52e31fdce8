//! The encoding that a page or an XML file says it has.

use encoding_rs::Encoding;

/// Browsers also honour a declaration that comes later than the standard's first 1,024 bytes.
const START_BYTES: usize = 16 << 10;

/// From `<meta charset>`, `<meta http-equiv>` or `<?xml encoding>`.
pub fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(START_BYTES)]).to_lowercase();
    let mut tags = start.trim_start().strip_prefix('<')?.split('<');
    tags.find_map(|tag| {
        let keys = [("meta", "charset"), ("?xml", "encoding")];
        let (_, key) = keys.into_iter().find(|(name, _)| tag.starts_with(name))?;
        let value = tag.split_once('>')?.0.split_once(key)?.1.trim_start().strip_prefix('=')?;
        let label = value.split(['"', '\'', ' ', ';', '/']).find(|word| !word.is_empty())?;
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding)
    })
}
