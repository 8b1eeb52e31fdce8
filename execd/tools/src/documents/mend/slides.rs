//! What a pptx file needs mended.

use roxmltree::Node;

use super::{Extras, chart, mark, script_named};
use crate::documents::package::{Edits, Package, attribute, child, inner, named, target, words};

const SCHEMAS: &str = "http://schemas.openxmlformats.org";

pub fn mend(package: &mut Package, extras: &mut Extras) {
    let main = package.main_part("ppt/presentation.xml");
    let links = package.links(&main);
    let slides = package.read(&main, |_, root| {
        named(root, "sldId").filter_map(|slide| target(slide, &links)).collect::<Vec<_>>()
    });
    for (number, slide) in (1..).zip(slides.unwrap_or_default()) {
        let links = package.links(slide);
        package.edit(slide, &[""], |package, root, edits| {
            let is_hidden = matches!(attribute(root, "show"), Some("0" | "false"));
            if let Some(shapes) = child(root, &["cSld", "spTree"]).and_then(inner) {
                edits.insert(shapes.start, shape(&extras.insert(heading(number, is_hidden))));
            }
            for frame in named(root, "graphicFrame") {
                if let Some(html) = chart::within(frame, package, &links) {
                    edits.replace(frame.range(), shape(&extras.insert(html)));
                }
            }
            mark_scripts(root, edits);
        });
        for link in links {
            match link.kind.as_str() {
                "notesSlide" => package.edit(&link.target, &["baseline"], |_, root, edits| {
                    mark_scripts(root, edits);
                }),
                "comments" => {
                    let text = package.read(&link.target, |_, root| {
                        named(root, "cm").map(words).collect::<Vec<_>>().join(" / ")
                    });
                    extras.aside(&format!("Comments on slide {number}"), &text.unwrap_or_default());
                }
                _ => {}
            }
        }
    }
}

pub fn heading(number: usize, is_hidden: bool) -> String {
    format!("<h1>Slide {number}{}</h1>", if is_hidden { " (hidden)" } else { "" })
}

fn mark_scripts(root: Node, edits: &mut Edits) {
    for run in named(root, "r") {
        let offset = child(run, &["rPr"]).and_then(|looks| attribute(looks, "baseline"));
        if let Some((text, script)) = child(run, &["t"]).zip(offset.and_then(script_named)) {
            mark(text, script, edits);
        }
    }
}

fn shape(text: &str) -> String {
    format!(
        "<sp xmlns=\"{SCHEMAS}/presentationml/2006/main\"><txBody>\
         <p xmlns=\"{SCHEMAS}/drawingml/2006/main\"><r><t>{text}</t></r></p></txBody></sp>"
    )
}
