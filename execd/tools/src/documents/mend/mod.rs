//! Rewrites, before anydoc reads a file, what anydoc would drop or run together.
//!
//! What its model of a document cannot hold travels through it as marks in the text. They are
//! code points that Unicode sets aside for such use.

mod chart;
mod fonts;
mod numbering;
mod open_document;
mod rtf;
mod sheets;
mod slides;
mod word;

use std::borrow::Cow;

use anydoc::Format;
use bulkhead_markup::Script;
pub use fonts::in_symbol;
use roxmltree::Node;
pub use sheets::workbook;

use super::package::{Edits, Package, inner, script_named};
use super::problem::Result;

pub const RAISED: char = '\u{fdd0}';
pub const LOWERED: char = '\u{fdd1}';
pub const LEVEL: char = '\u{fdd2}';
/// Stands on both sides of an index into `Extras::inserts`.
pub const INSERT: char = '\u{fdd3}';
/// All the text of a list's item that only uses up a number.
pub const SKIPPED: &str = "\u{fdd4}";
/// Around text in the font Symbol.
pub const SYMBOLS: char = '\u{fdd5}';
pub const LETTERS: char = '\u{fdd6}';
/// In half points: text that is moved up or down by less is still on its line.
const MIN_SHIFT: usize = 3;

#[derive(Default)]
pub struct Extras {
    /// Pieces of HTML, such as a chart's table.
    pub inserts: Vec<String>,
    /// Lines for what lies outside the body, such as page headers and comments.
    pub asides: Vec<String>,
}

pub fn document(bytes: &[u8], format: Format) -> Result<(Cow<'_, [u8]>, Extras)> {
    let mut extras = Extras::default();
    if format == Format::Rtf {
        return Ok((rtf::mend(bytes).into(), extras));
    }
    // anydoc says best what is wrong with any other file.
    let Some(mut package) = Package::open(bytes) else { return Ok((bytes.into(), extras)) };
    match format {
        Format::Docx => word::mend(&mut package, &mut extras),
        Format::Pptx => slides::mend(&mut package, &mut extras),
        Format::Epub => book(&mut package),
        _ => open_document::mend(&mut package, &mut extras),
    }
    Ok((package.finish()?, extras))
}

impl Extras {
    /// Returns the text that stands for it.
    fn insert(&mut self, html: String) -> String {
        self.inserts.push(html);
        format!("{INSERT}{}{INSERT}", self.inserts.len() - 1)
    }

    fn aside(&mut self, label: &str, text: &str) {
        let line = format!("{label}: {text}");
        // Each section of a document repeats its header.
        if !text.is_empty() && !self.asides.iter().rev().take(9).any(|known| *known == line) {
            self.asides.push(line);
        }
    }
}

fn mark(element: Node, script: Script, edits: &mut Edits) {
    let mark = if script == Script::Raised { RAISED } else { LOWERED };
    if let Some(inner) = inner(element) {
        edits.surround(inner, &mark.to_string(), &LEVEL.to_string());
    }
}

fn mark_symbols(element: Node, edits: &mut Edits) {
    if let Some(inner) = inner(element) {
        edits.surround(inner, &SYMBOLS.to_string(), &LETTERS.to_string());
    }
}

/// By text, since few chapters are well-formed without the entities of HTML.
fn book(package: &mut Package) {
    for name in
        package.names().iter().filter(|name| name.ends_with("html") || name.ends_with("htm"))
    {
        let Some(mut text) = package.text(name) else { continue };
        for (tag, mark) in [("sup", RAISED), ("sub", LOWERED)] {
            text = text.replace(&format!("<{tag}"), &format!("{mark}<{tag}"));
            text = text.replace(&format!("</{tag}>"), &format!("</{tag}>{LEVEL}"));
        }
        package.replace(name, text);
    }
}
