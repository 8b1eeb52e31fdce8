//! What an xlsx file needs mended, and what it shows beside its cells.

use std::collections::HashMap;

use roxmltree::Node;

use super::chart;
use crate::documents::package::{
    Edits, Package, attribute, child, inner, named, run_text, target, words,
};
use crate::documents::prose::escaped;

#[derive(Default)]
pub struct SheetExtras {
    /// By the sheet's name: a line for each comment, text box, chart and image.
    pub notes: HashMap<String, Vec<String>>,
    /// The program that wrote it saves 0 as each formula's result, and leaves the work to Excel.
    pub awaits_calculation: bool,
}

pub fn workbook(package: &mut Package) -> SheetExtras {
    let main = package.main_part("xl/workbook.xml");
    let links = package.links(&main);
    for strings in links.iter().filter(|link| link.kind == "sharedStrings") {
        package.edit(&strings.target, &["vertAlign", "strike"], |_, root, edits| {
            named(root, "r").for_each(|run| _ = write_looks(run, edits));
        });
    }
    let extras = package.read(&main, |package, root| {
        let of_sheet = |sheet| {
            Some((attribute(sheet, "name")?.to_owned(), notes(package, target(sheet, &links)?)))
        };
        let asks = child(root, &["calcPr"]).and_then(|it| attribute(it, "fullCalcOnLoad"));
        SheetExtras {
            notes: named(root, "sheet").filter_map(of_sheet).collect(),
            awaits_calculation: matches!(asks, Some("1" | "true")),
        }
    });
    extras.unwrap_or_default()
}

fn write_looks(run: Node, edits: &mut Edits) -> Option<()> {
    let strike = child(run, &["rPr", "strike"]);
    let is_struck = strike.is_some_and(|it| !matches!(attribute(it, "val"), Some("0" | "false")));
    let (text, mark) = (child(run, &["t"])?, if is_struck { "~~" } else { "" });
    edits.replace(inner(text)?, escaped(&format!("{mark}{}{mark}", run_text(text))));
    Some(())
}

fn notes(package: &mut Package, sheet: &str) -> Vec<String> {
    let mut notes = Vec::new();
    for part in package.linked(sheet, &["comments", "drawing"]) {
        package.read(&part, |_, root| notes.extend(root.descendants().filter_map(note)));
        for chart in package.linked(&part, &["chart", "chartEx"]) {
            notes.extend(package.read(&chart, |_, root| format!("Chart: {}", chart::titles(root))));
        }
    }
    notes
}

fn note(node: Node) -> Option<String> {
    match node.tag_name().name() {
        "comment" => Some(format!(
            "Comment on {}: {}",
            attribute(node, "ref")?,
            words(child(node, &["text"])?)
        )),
        "txBody" => {
            Some(words(node)).filter(|it| !it.is_empty()).map(|it| format!("Text box: {it}"))
        }
        "pic" => Some("An image".into()),
        _ => None,
    }
}
