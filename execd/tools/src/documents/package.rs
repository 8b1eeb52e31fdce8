//! An office file's zip archive, whose XML parts can be read and changed in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::ops::Range;

use bulkhead_markup::Script;
use encoding_rs::UTF_8;
use roxmltree::{Document, Node, ParsingOptions};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::problem::Result;

/// The readers refuse a larger part, or stream it.
const MAX_PART_BYTES: u64 = 128 << 20;

pub struct Package<'a> {
    bytes: &'a [u8],
    archive: ZipArchive<Cursor<&'a [u8]>>,
    changed: BTreeMap<String, String>,
}

/// A relationship from one part to another.
pub struct Link {
    pub id: String,
    /// The last word of its type, which Strict and Transitional Open XML share.
    pub kind: String,
    pub target: String,
}

/// Ranges of a part's text, each with what replaces it.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl<'a> Package<'a> {
    /// `None` also for an old Office file that has an archive somewhere inside it.
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let archive =
            ZipArchive::new(Cursor::new(bytes)).ok().filter(|_| bytes.starts_with(b"PK"))?;
        Some(Self { bytes, archive, changed: BTreeMap::new() })
    }

    pub fn names(&self) -> Vec<String> {
        self.archive.file_names().flatten().map(String::from).collect()
    }

    pub fn text(&mut self, part: &str) -> Option<String> {
        if let Some(text) = self.changed.get(part) {
            return Some(text.clone());
        }
        let mut bytes = Vec::new();
        self.archive.by_name(part).ok()?.take(MAX_PART_BYTES).read_to_end(&mut bytes).ok()?;
        let text = UTF_8.decode(&bytes).0;
        // What it says of its encoding no longer holds.
        let declared = text.strip_prefix("<?xml ").and_then(|rest| rest.split_once("?>"));
        Some(declared.map_or(&*text, |(_, body)| body).to_owned())
    }

    pub fn read<T>(&mut self, part: &str, read: impl FnOnce(&mut Self, Node) -> T) -> Option<T> {
        let text = self.text(part)?;
        Some(read(self, parse(&text)?.root_element()))
    }

    /// `signs` spare parsing a part that has none of them; "" is in every part.
    pub fn edit(
        &mut self,
        part: &str,
        signs: &[&str],
        edit: impl FnOnce(&mut Self, Node, &mut Edits),
    ) {
        let text = self.text(part).filter(|text| signs.iter().any(|sign| text.contains(sign)));
        let Some(tree) = text.as_deref().and_then(parse) else { return };
        let mut edits = Edits::default();
        edit(self, tree.root_element(), &mut edits);
        if !edits.0.is_empty() {
            self.replace(part, edits.applied_to(tree.input_text()));
        }
    }

    pub fn replace(&mut self, part: &str, text: String) {
        self.changed.insert(part.to_owned(), text);
    }

    /// Those of the package itself if `part` is "".
    pub fn links(&mut self, part: &str) -> Vec<Link> {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let link = |node: Node| {
            Some(Link {
                id: attribute(node, "Id")?.into(),
                kind: attribute(node, "Type")?.rsplit('/').next()?.into(),
                target: resolved(folder, attribute(node, "Target")?),
            })
        };
        let listing = format!("{folder}_rels/{name}.rels");
        self.read(&listing, |_, root| root.children().filter_map(link).collect())
            .unwrap_or_default()
    }

    pub fn linked(&mut self, part: &str, kinds: &[&str]) -> Vec<String> {
        let links = self.links(part).into_iter().filter(|link| kinds.contains(&link.kind.as_str()));
        links.map(|link| link.target).collect()
    }

    pub fn main_part(&mut self, usual: &str) -> String {
        self.linked("", &["officeDocument"]).pop().unwrap_or(usual.into())
    }

    pub fn finish(mut self) -> Result<Cow<'a, [u8]>> {
        if self.changed.is_empty() {
            return Ok(self.bytes.into());
        }
        let mut result = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for index in 0..self.archive.len() {
            let entry = self.archive.by_index_raw(index)?;
            match self.changed.remove_entry(&*entry.name()?) {
                Some((name, text)) => {
                    result.start_file(name, stored)?;
                    result.write_all(text.as_bytes())?;
                }
                None => result.raw_copy_file(entry)?,
            }
        }
        Ok(result.finish()?.into_inner().into())
    }
}

impl Edits {
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.0.push((range, text.into()));
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    pub fn surround(&mut self, range: Range<usize>, before: &str, after: &str) {
        self.insert(range.start, before);
        self.insert(range.end, after);
    }

    /// Gives an element other tags, or none, and leaves what it holds.
    pub fn retag(&mut self, element: Node, inner: Range<usize>, start: &str, end: &str) {
        self.replace(element.range().start..inner.start, start);
        self.replace(inner.end..element.range().end, end);
    }

    /// An edit inside a range that is replaced has no effect.
    fn applied_to(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, !range.is_empty()));
        let (mut result, mut done) = (String::with_capacity(text.len()), 0);
        for (range, new) in self.0 {
            if range.start >= done {
                result.extend([&text[done..range.start], &new]);
                done = range.end;
            }
        }
        result + &text[done..]
    }
}

fn parse(text: &str) -> Option<Document<'_>> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).ok()
}

fn resolved(folder: &str, target: &str) -> String {
    let (mut path, folder) = (Vec::new(), if target.starts_with('/') { "" } else { folder });
    for step in folder.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(path.pop()),
            name => path.push(name),
        }
    }
    path.join("/")
}

// Names are matched without their namespaces, which differ between editions of each format.

pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().rfind(|attribute| attribute.name() == name).map(|it| it.value())
}

pub fn named<'a, 'i>(node: Node<'a, 'i>, name: &str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.descendants().filter(move |node| node.tag_name().name() == name)
}

pub fn child<'a, 'i>(node: Node<'a, 'i>, path: &[&str]) -> Option<Node<'a, 'i>> {
    path.iter()
        .try_fold(node, |node, name| node.children().find(|it| it.tag_name().name() == *name))
}

/// The `val` of the element at `path`.
pub fn setting<'a>(node: Node<'a, '_>, path: &[&str]) -> Option<&'a str> {
    attribute(child(node, path)?, "val")
}

/// The part that an element's `r:id` names.
pub fn target<'a>(node: Node, links: &'a [Link]) -> Option<&'a str> {
    let id = node.attributes().find(|it| it.name() == "id" && it.namespace().is_some())?.value();
    links.iter().find(|link| link.id == id).map(|link| link.target.as_str())
}

/// What lies between an element's tags; `None` if it has only one.
pub fn inner(element: Node) -> Option<Range<usize>> {
    let (start, source) =
        (element.range().start, &element.document().input_text()[element.range()]);
    let end = source.rfind('<').filter(|end| *end > 0)?;
    Some(start + source.find('>')? + 1..start + end)
}

/// Of a `t` element, which its run may raise or lower.
pub fn run_text(node: Node) -> String {
    let (text, looks) =
        (node.text().unwrap_or_default(), node.parent().and_then(|run| child(run, &["rPr"])));
    let place = looks.and_then(|it| setting(it, &["vertAlign"]).or(attribute(it, "baseline")));
    place.and_then(script_named).map_or_else(|| text.into(), |script| script.write(text))
}

pub fn script_named(name: &str) -> Option<Script> {
    match name {
        "superscript" | "super" => Some(Script::Raised),
        "subscript" | "sub" => Some(Script::Lowered),
        offset => match offset.trim_end_matches('%').parse::<f64>().ok()? {
            0.0 => None,
            offset => Some(if offset > 0.0 { Script::Raised } else { Script::Lowered }),
        },
    }
}

/// All its text on one line.
pub fn words(node: Node) -> String {
    fn gather(node: Node, text: &mut String) {
        match node.tag_name().name() {
            "" if node.is_text() => text.push_str(node.text().unwrap_or_default()),
            "t" => text.push_str(&run_text(node)),
            "noBreakHyphen" => text.push('-'),
            "Fallback" | "instrText" | "delText" | "posOffset" | "align" | "creator" | "date" => {}
            name => {
                node.children().for_each(|child| gather(child, text));
                text.extend(
                    ["p", "br", "tab", "ptab", "s", "line-break"].contains(&name).then_some(' '),
                );
            }
        }
    }
    let mut text = String::new();
    gather(node, &mut text);
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
