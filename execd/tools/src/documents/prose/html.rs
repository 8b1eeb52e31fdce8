//! anydoc's model of a document as HTML.

use std::collections::HashMap;

use anydoc::model::{
    Asset, Block, CellSlot, Document, ImageSource, Inline, LinkTarget, List, MarkerKind, Style,
    Table, TableKind, checkbox_text, inlines_to_plain_text,
};

use super::escaped;
use crate::documents::mend::{
    INSERT, LETTERS, LEVEL, LOWERED, RAISED, SKIPPED, SYMBOLS, in_symbol,
};

const MARKS: [char; 5] = [RAISED, LOWERED, LEVEL, SYMBOLS, LETTERS];

struct Writer<'a> {
    html: String,
    document: &'a Document,
    inserts: &'a [String],
    quotes_are_notes: bool,
    in_symbol: bool,
    note_numbers: HashMap<&'a str, usize>,
    /// The tag for the text that follows, if it is raised or lowered.
    script: Option<&'static str>,
}

pub fn write(document: &Document, inserts: &[String], quotes_are_notes: bool) -> String {
    let note_numbers = document.notes.iter().map(|note| note.id.as_str()).zip(1..).collect();
    let html = String::new();
    let mut writer = Writer {
        html,
        document,
        inserts,
        quotes_are_notes,
        note_numbers,
        script: None,
        in_symbol: false,
    };
    writer.blocks(&document.blocks, "");
    for (number, note) in (1..).zip(&document.notes) {
        writer.blocks(&note.blocks, &format!("[{number}] "));
    }
    writer.html
}

pub fn file_name(image: &Asset) -> String {
    let ending = image.media_type.rsplit(['/', '-']).next().and_then(|it| it.split('+').next());
    format!("image{}.{}", image.id.0 + 1, ending.unwrap_or_default())
}

fn is_skipped(item: &[Block]) -> bool {
    matches!(item, [Block::Paragraph(text), ..] if matches!(&text[..], [Inline::Text { text, .. }] if text == SKIPPED))
}

impl Writer<'_> {
    /// `label` starts the first of them.
    fn blocks(&mut self, blocks: &[Block], mut label: &str) {
        if is_skipped(blocks) {
            return self.blocks(&blocks[1..], "");
        }
        if !label.is_empty() && !matches!(blocks, [Block::Paragraph(_) | Block::Heading { .. }, ..])
        {
            self.line("p", std::mem::take(&mut label), &[]);
        }
        for block in blocks {
            let label = std::mem::take(&mut label);
            match block {
                Block::Heading { level, content, .. } => {
                    self.line(&format!("h{}", level.clamp(&1, &6)), label, content);
                }
                Block::Paragraph(content) => self.line("p", label, content),
                Block::List(list) => self.list(list),
                Block::Table(table) => self.table(table),
                Block::BlockQuote(blocks) => {
                    let label = if self.quotes_are_notes { "Notes: " } else { "" };
                    self.within("blockquote", "", |writer| writer.blocks(blocks, label));
                }
                Block::CodeBlock { text, .. } => self.line("pre", "", &[Inline::plain(text)]),
                Block::Rule => self.html += "<hr>",
                Block::Math(tex) => self.line("p", "", &[Inline::Math(tex.clone())]),
            }
        }
    }

    fn within(&mut self, tag: &str, attributes: &str, write: impl FnOnce(&mut Self)) {
        // Word splits text at every edit. One element for all the pieces keeps **12** from **1****2**.
        let end = format!("</{tag}>");
        match self.html.strip_suffix(&end) {
            Some(open) if ["b", "i", "del", "code", "sup", "sub"].contains(&tag) => {
                self.html.truncate(open.len());
            }
            _ => self.html.extend(["<", tag, attributes, ">"]),
        }
        write(self);
        self.html += &end;
    }

    fn line(&mut self, tag: &str, label: &str, content: &[Inline]) {
        if let [Inline::Text { text, .. }] = content
            && let Some(insert) = text.strip_prefix(INSERT).and_then(|it| it.strip_suffix(INSERT))
            && let Some(insert) = self.insert(insert)
        {
            return self.html.push_str(&insert);
        }
        self.within(tag, "", |writer| {
            writer.html += &escaped(label);
            writer.inlines(content);
        });
        self.script = None;
    }

    fn insert(&self, index: &str) -> Option<String> {
        self.inserts.get(index.parse::<usize>().ok()?).cloned()
    }

    fn list(&mut self, list: &List) {
        let is_plain =
            list.items.iter().all(|item| item.marker_label.is_none() && !is_skipped(&item.blocks));
        let (tag, start) = match list.marker {
            MarkerKind::Bullet => ("ul", String::new()),
            MarkerKind::Decimal if is_plain => ("ol", format!(" start=\"{}\"", list.start)),
            // Numbers such as 2.2 or (a) go into the text, where no program counts them anew.
            marker => {
                for (item, place) in list.items.iter().zip(0..) {
                    let counted = || marker.label(list.start.saturating_add(place));
                    let label = item.marker_label.clone().unwrap_or_else(counted);
                    self.blocks(&item.blocks, &format!("{label} "));
                }
                return;
            }
        };
        self.within(tag, &start, |writer| {
            for item in &list.items {
                writer.within("li", "", |writer| writer.blocks(&item.blocks, ""));
            }
        });
    }

    fn table(&mut self, table: &Table) {
        let is_frame = table.kind == TableKind::Layout || table.is_single_cell();
        self.html +=
            if is_frame { "<table role=\"presentation\">" } else { "<table role=\"table\">" };
        for (index, row) in table.grid.iter().enumerate() {
            self.html += "<tr>";
            for slot in row {
                let CellSlot::Origin(cell) = slot else { continue };
                let spans = [("colspan", cell.col_span), ("rowspan", cell.row_span)];
                let spans =
                    spans.iter().filter(|it| it.1 > 1).map(|(name, n)| format!(" {name}=\"{n}\""));
                let tag = if index < table.header_rows { "th" } else { "td" };
                self.within(tag, &spans.collect::<String>(), |writer| match &cell.blocks[..] {
                    // pandoc makes a plain table only of cells that hold no paragraph.
                    [Block::Paragraph(content)] => writer.inlines(content),
                    // Impress saves each cell as a list, and "- 5" would pass for a negative number.
                    [Block::List(List { marker: MarkerKind::Bullet, items, .. })]
                        if items.len() == 1 =>
                    {
                        writer.blocks(&items[0].blocks, "");
                    }
                    blocks => writer.blocks(blocks, ""),
                });
            }
            self.html += "</tr>";
        }
        self.html += "</table>";
    }

    fn inlines(&mut self, content: &[Inline]) {
        for inline in content {
            match inline {
                Inline::Text { text, style } => self.styled(text, *style),
                Inline::Link { content, target: LinkTarget::External(to) } => {
                    let is_bare = inlines_to_plain_text(content).trim().is_empty();
                    self.within("a", &format!(" href=\"{}\"", escaped(to)), |writer| {
                        writer.inlines(content);
                        writer.text(if is_bare { to } else { "" });
                    });
                }
                Inline::Link { content, .. } => self.inlines(content),
                Inline::Image { alt, source } => self.image(alt, source),
                Inline::NoteRef(id) => {
                    let number = self.note_numbers.get(id.as_str());
                    self.html.extend(number.map(|number| format!("[{number}]")));
                }
                Inline::LineBreak => self.html += "<br>",
                Inline::Math(tex) => {
                    self.html +=
                        &format!("<script type=\"math/tex\">{}</script>", tex.replace("</", "< /"));
                }
                Inline::Checkbox(checked) => self.html += checkbox_text(*checked),
                Inline::Anchor(_) => {}
            }
        }
    }

    fn image(&mut self, alt: &str, source: &ImageSource) {
        let address = match source {
            ImageSource::Asset(id) => self.document.assets.get(id.0).map(file_name),
            ImageSource::External(address) => Some(address.clone()),
            ImageSource::Unavailable => None,
        };
        let alt = if alt.trim().is_empty() {
            String::new()
        } else {
            format!(" alt=\"{}\"", escaped(alt))
        };
        self.html +=
            &format!("<img src=\"{}\"{alt}>", escaped(&address.unwrap_or("missing".into())));
    }

    fn styled(&mut self, text: &str, style: Style) {
        let (tag, rest) = match style {
            Style { strike: true, .. } => ("del", Style { strike: false, ..style }),
            Style { bold: true, .. } => ("b", Style { bold: false, ..style }),
            Style { italic: true, .. } => ("i", Style { italic: false, ..style }),
            Style { code: true, .. } => ("code", Style::PLAIN),
            _ => return self.text(text),
        };
        self.within(tag, "", |writer| writer.styled(text, rest));
    }

    fn text(&mut self, text: &str) {
        for (index, piece) in text.split(INSERT).enumerate() {
            if index % 2 == 1 {
                self.html.extend(self.insert(piece));
                continue;
            }
            for run in piece.split_inclusive(MARKS) {
                let words = run.trim_end_matches(MARKS);
                let words =
                    if self.in_symbol { escaped(&in_symbol(words)) } else { escaped(words) };
                self.in_symbol =
                    run.ends_with(SYMBOLS) || self.in_symbol && !run.ends_with(LETTERS);
                match self.script.filter(|_| !words.is_empty()) {
                    Some(tag) => self.within(tag, "", |writer| writer.html += &words),
                    None => self.html += &words,
                }
                self.script = match run.chars().next_back() {
                    Some(RAISED) => Some("sup"),
                    Some(LOWERED) => Some("sub"),
                    Some(LEVEL) => None,
                    _ => self.script,
                };
            }
        }
    }
}
