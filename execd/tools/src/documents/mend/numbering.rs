//! Makes anydoc count a docx file's lists as Word does.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::SKIPPED;
use super::word::{NAMESPACE, Style};
use crate::documents::package::{Edits, attribute, child, inner, named, setting};

const MAX_LEVEL: u8 = 8;

#[derive(Default)]
pub struct Lists {
    /// Word counts on through all lists of one definition, unless a list says to start again.
    /// For each list, this has the first that is counted together with it.
    pub firsts: HashMap<String, String>,
    /// Those whose numbers include their parents', such as 2.1.
    outlines: HashSet<String>,
    /// How many levels of each are open.
    depths: HashMap<String, u8>,
}

impl Lists {
    pub fn read(numbering: Node) -> Self {
        let is_outline = |definition: &Node| {
            let mut labels = named(*definition, "lvlText").filter_map(|it| attribute(it, "val"));
            labels.any(|label| label.matches('%').count() > 1)
        };
        let outlines = named(numbering, "abstractNum").filter(is_outline);
        let outlines: HashSet<_> =
            outlines.filter_map(|it| attribute(it, "abstractNumId")).collect();
        let (mut lists, mut firsts) = (Self::default(), HashMap::new());
        for list in named(numbering, "num") {
            let Some((id, definition)) =
                attribute(list, "numId").zip(setting(list, &["abstractNumId"]))
            else {
                continue;
            };
            lists.outlines.extend(outlines.contains(definition).then(|| id.into()));
            if child(list, &["lvlOverride"]).is_none()
                && *firsts.entry(definition).or_insert(id) != id
            {
                lists.firsts.insert(id.into(), firsts[definition].into());
            }
        }
        lists
    }

    /// For an element `numId`.
    pub fn join(&self, list: Node, edits: &mut Edits) -> Option<()> {
        let id = list.attributes().find(|it| it.name() == "val")?;
        edits.replace(id.range_value(), self.firsts.get(id.value())?);
        Some(())
    }

    /// `looks` are a paragraph's own, and `style` is what its style says.
    pub fn count(
        &mut self,
        paragraph: Node,
        looks: Node,
        style: &Style,
        edits: &mut Edits,
    ) -> Option<()> {
        let list = setting(looks, &["numPr", "numId"]).or(style.list.as_deref())?;
        let list = self.firsts.get(list).map_or(list, String::as_str);
        let own = setting(looks, &["numPr", "ilvl"]).and_then(|it| it.parse().ok());
        let level = own.or(style.list_level).unwrap_or(0).min(MAX_LEVEL);
        // After 2, a clause 2.1.1 uses up 2.1 too. An item that is never shown stands for that.
        let open = self.depths.insert(list.to_owned(), level + 1).unwrap_or(0);
        for skipped in (open..level).filter(|_| self.outlines.contains(list)) {
            let item = format!(
                "<w:p xmlns:w=\"{NAMESPACE}\"><w:pPr><w:numPr><w:ilvl w:val=\"{skipped}\"/><w:numId \
                 w:val=\"{}\"/></w:numPr></w:pPr><w:r><w:t>{SKIPPED}</w:t></w:r></w:p>",
                list.parse::<u32>().ok()?
            );
            edits.insert(paragraph.range().start, item);
        }
        // anydoc passes over the level that a style gives, and would call clause 1.1 "2.".
        let level = style.list_level.filter(|_| own.is_none())?;
        let level = format!("<w:ilvl xmlns:w=\"{NAMESPACE}\" w:val=\"{level}\"/>");
        match child(looks, &["numPr"]) {
            Some(own) => edits.insert(inner(own)?.start, level),
            None => edits.insert(
                inner(looks)?.start,
                format!("<numPr xmlns=\"{NAMESPACE}\">{level}</numPr>"),
            ),
        }
        Some(())
    }
}
