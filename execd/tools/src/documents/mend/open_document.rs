//! What an odt, odp or ods file needs mended.

use std::collections::{HashMap, HashSet};

use bulkhead_markup::Script;
use roxmltree::Node;

use super::{Extras, chart, mark, mark_symbols, script_named, slides};
use crate::documents::package::{Edits, Package, attribute, child, inner, named, words};

const NAMES: &str = "urn:oasis:names:tc:opendocument:xmlns";
const SHAPES: &[&str] = &["custom-shape", "rect", "ellipse", "circle", "polygon", "caption"];
/// Parts of the text that anydoc passes over, and reads once they are sections.
const SECTIONS: &[&str] = &["numbered-paragraph", "table-index", "user-index", "object-index"];

pub fn mend(package: &mut Package, extras: &mut Extras) {
    let named_styles = package.read("styles.xml", |_, root| {
        for (name, label) in [("header", "Page header"), ("footer", "Page footer")] {
            let parts = named(root, "master-page").flat_map(|page| page.children());
            let parts = parts.filter(|part| part.tag_name().name().starts_with(name));
            parts.for_each(|part| extras.aside(label, &words(part)));
        }
        scripts(root)
    });
    package.edit("content.xml", &[""], |package, root, edits| {
        let mut styles = named_styles.unwrap_or_default();
        styles.extend(scripts(root));
        let in_symbol = styles_with(root, "font-name", |font| {
            font.trim_end_matches(char::is_numeric) == "Symbol"
        });
        let is_text = child(root, &["body", "text"]).is_some();
        if child(root, &["body", "spreadsheet"]).is_some() {
            extras.asides.clear();
            mark_struck_cells(root, edits);
        }
        for (number, page) in (1..).zip(named(root, "page")) {
            let heading = text_box(&extras.insert(slides::heading(number, false)));
            // A page of its own, since anydoc puts a page's title before all else on it.
            edits.insert(
                page.range().start,
                format!("<page xmlns=\"{NAMES}:drawing:1.0\">{heading}</page>"),
            );
        }
        for node in root.descendants() {
            match node.tag_name().name() {
                "span" => {
                    if attribute(node, "style-name").is_some_and(|it| in_symbol.contains(it)) {
                        mark_symbols(node, edits);
                    }
                    if let Some(script) =
                        attribute(node, "style-name").and_then(|it| styles.get(it))
                    {
                        mark(node, *script, edits);
                    }
                }
                "annotation" => {
                    let author =
                        child(node, &["creator"]).and_then(|it| it.text()).unwrap_or("someone");
                    extras.aside(&format!("Comment by {author}"), &words(node));
                    edits.replace(node.range(), "");
                }
                "frame" => {
                    if let Some(html) = chart_within(node, package) {
                        edits.replace(node.range(), text_box(&extras.insert(html)));
                    }
                }
                _ => {}
            }
            if is_text {
                uncover(node, edits);
            }
        }
    });
}

/// In a text document, anydoc reads only those drawings that are frames within a paragraph.
fn uncover(node: Node, edits: &mut Edits) {
    let (name, Some(inner)) = (node.tag_name().name(), inner(node)) else { return };
    let is_drawing = node.tag_name().namespace().is_some_and(|it| it.ends_with(":drawing:1.0"));
    if is_drawing && node.parent().is_some_and(|parent| parent.tag_name().name() == "text") {
        edits.surround(node.range(), &format!("<p xmlns=\"{NAMES}:text:1.0\">"), "</p>");
    }
    if is_drawing && SHAPES.contains(&name) {
        let start = format!("<frame xmlns=\"{NAMES}:drawing:1.0\"><text-box>");
        edits.retag(node, inner, &start, "</text-box></frame>");
    } else if SECTIONS.contains(&name) {
        edits.retag(node, inner, &format!("<section xmlns=\"{NAMES}:text:1.0\">"), "</section>");
    }
}

fn text_box(text: &str) -> String {
    format!(
        "<frame xmlns=\"{NAMES}:drawing:1.0\"><text-box><p xmlns=\"{NAMES}:text:1.0\">{text}</p>\
         </text-box></frame>"
    )
}

fn scripts(root: Node) -> HashMap<String, Script> {
    let script = |style| {
        let position = attribute(child(style, &["text-properties"])?, "text-position")?;
        Some((attribute(style, "name")?.to_owned(), script_named(position.split(' ').next()?)?))
    };
    named(root, "style").filter_map(script).collect()
}

/// The names of the styles that give text such a value of `property`.
fn styles_with<'a>(
    root: Node<'a, '_>,
    property: &str,
    is_it: fn(&str) -> bool,
) -> HashSet<&'a str> {
    let has_it = |style: &Node| {
        child(*style, &["text-properties"])
            .and_then(|it| attribute(it, property))
            .is_some_and(is_it)
    };
    named(root, "style").filter(has_it).filter_map(|style| attribute(style, "name")).collect()
}

/// anydoc gives a sheet's cells as plain text.
fn mark_struck_cells(root: Node, edits: &mut Edits) {
    let properties = ["text-line-through-style", "text-line-through-type"];
    let [by_style, by_type] = properties.map(|it| styles_with(root, it, |line| line != "none"));
    let struck = &by_style | &by_type;
    let is_struck =
        |node: &Node| attribute(*node, "style-name").is_some_and(|it| struck.contains(it));
    let has_spans = |line: &Node| named(*line, "span").next().is_some();
    let cells = named(root, "table-cell").filter(is_struck);
    let lines = cells.filter_map(|cell| child(cell, &["p"])).filter(|line| !has_spans(line));
    for text in lines.chain(named(root, "span").filter(is_struck)).filter_map(inner) {
        edits.surround(text, "~~", "~~");
    }
}

fn chart_within(frame: Node, package: &mut Package) -> Option<String> {
    let folder = attribute(child(frame, &["object"])?, "href")?.trim_start_matches("./");
    package.read(&format!("{}/content.xml", folder.trim_end_matches('/')), |_, root| {
        let chart = child(root, &["body", "chart"])?;
        let cell =
            |cell| child(cell, &["p"]).map(words).filter(|it| it != "NaN").unwrap_or_default();
        let rows =
            named(chart, "table-row").map(|row| named(row, "table-cell").map(cell).collect());
        Some(chart::caption(chart) + &chart::table(&rows.collect::<Vec<_>>()))
    })?
}
