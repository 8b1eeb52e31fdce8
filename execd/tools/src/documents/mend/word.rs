//! What a docx file needs mended.

use std::collections::HashMap;
use std::iter::successors;

use bulkhead_markup::Script;
use roxmltree::Node;

use super::numbering::Lists;
use super::{Extras, MIN_SHIFT, chart, fonts, mark, mark_symbols, script_named};
use crate::documents::package::{
    Edits, Link, Package, attribute, child, inner, named, run_text, setting, words,
};
use crate::documents::prose::escaped;

pub const NAMESPACE: &str = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
const MAX_STYLE_DEPTH: usize = 16;
const MAX_KEPT_STYLES_BYTES: usize = 100_000;
const MAX_MOVED_BYTES: usize = 16;
const MAX_QUOTED_CHARS: usize = 80;

#[derive(Clone, Default)]
pub struct Style {
    script: Option<Script>,
    pub list: Option<String>,
    pub list_level: Option<u8>,
}

struct Mender<'a> {
    extras: &'a mut Extras,
    /// Read when first needed, since they are often most of the file.
    styles: Option<HashMap<String, Style>>,
    styles_part: String,
    lists: Lists,
    /// The text that each comment is about.
    commented: HashMap<String, String>,
}

pub fn mend(package: &mut Package, extras: &mut Extras) {
    let main = package.main_part("word/document.xml");
    let links = package.links(&main);
    let parts =
        |kind: &'static str| links.iter().filter(move |it| it.kind == kind).map(|it| &it.target);
    let lists = parts("numbering").find_map(|part| package.read(part, |_, root| Lists::read(root)));
    parts("styles").for_each(|part| drop_table_styles(package, part));
    let mut mender = Mender {
        extras,
        styles: None,
        styles_part: parts("styles").next().cloned().unwrap_or_default(),
        lists: lists.unwrap_or_default(),
        commented: HashMap::new(),
    };
    let styles = parts("styles").filter(|_| !mender.lists.firsts.is_empty()).collect::<Vec<_>>();
    for part in [&main].into_iter().chain(parts("footnotes")).chain(parts("endnotes")).chain(styles)
    {
        let links = package.links(part);
        package.edit(part, &[""], |package, root, edits| {
            for node in root.descendants().filter(Node::is_element) {
                mender.element(node, package, &links, edits);
            }
            mender.commented.extend(commented(root));
        });
    }
    for (kind, label) in [("header", "Page header"), ("footer", "Page footer")] {
        for text in parts(kind).filter_map(|part| package.read(part, |_, root| words(root))) {
            mender.extras.aside(label, &text);
        }
    }
    for part in parts("comments") {
        package.read(part, |_, root| named(root, "comment").for_each(|it| mender.comment(it)));
    }
}

impl Mender<'_> {
    fn element(&mut self, node: Node, package: &mut Package, links: &[Link], edits: &mut Edits) {
        let parent = node.parent().map_or("", |parent| parent.tag_name().name());
        let mut replace = |node: Node, text: &str| edits.replace(node.range(), text_element(text));
        match node.tag_name().name() {
            "noBreakHyphen" => replace(node, "-"),
            "sym" => replace(node, &symbol(node).map_or("(symbol)".into(), String::from)),
            "ruby" => replace(node, &child(node, &["rubyBase"]).map(words).unwrap_or_default()),
            "drawing" if named(node, "txbxContent").next().is_none() => {
                if let Some(html) = chart::within(node, package, links) {
                    replace(node, &self.extras.insert(html));
                }
            }
            "fldChar" => {
                if let Some(answer) = child(node, &["ffData"]).and_then(form_answer) {
                    edits.insert(node.range().start, text_element(answer));
                }
            }
            "altChunk" => {
                self.extras.aside("Not read", "a part that is embedded in another format")
            }
            // A repeating section of a form, whose rows anydoc does not look for.
            "sdt" if parent == "tbl" => unwrap_rows(node, edits),
            "numId" => _ = self.lists.join(node, edits),
            "p" => {
                if let Some(looks) = child(node, &["pPr"]) {
                    let style = setting(looks, &["pStyle"]).map(|id| self.style(id, package));
                    self.lists.count(node, looks, &style.unwrap_or_default(), edits);
                }
            }
            "r" => self.run(node, package, edits),
            _ => {}
        }
    }

    fn style(&mut self, id: &str, package: &mut Package) -> Style {
        let read = || package.read(&self.styles_part, |_, root| styles(root)).unwrap_or_default();
        self.styles.get_or_insert_with(read).get(id).cloned().unwrap_or_default()
    }

    fn run(&mut self, run: Node, package: &mut Package, edits: &mut Edits) {
        let Some(looks) = child(run, &["rPr"]) else { return };
        let texts = run.children().filter(|it| it.tag_name().name() == "t");
        if child(looks, &["vanish"]).is_some_and(is_on) {
            return texts.for_each(|text| edits.replace(text.range(), ""));
        }
        if child(looks, &["rFonts"]).and_then(|it| attribute(it, "ascii")) == Some("Symbol") {
            texts.clone().for_each(|text| mark_symbols(text, edits));
        }
        let by_style = || self.style(setting(looks, &["rStyle"])?, package).script;
        let script = setting(looks, &["vertAlign"]).map_or_else(by_style, script_named);
        let script = script.or_else(|| moved(run, setting(looks, &["position"])?));
        if let Some(script) = script {
            texts.for_each(|text| mark(text, script, edits));
        }
    }

    fn comment(&mut self, comment: Node) {
        let about = attribute(comment, "id").and_then(|id| self.commented.get(id));
        let about = about.map(|text| format!(" on “{text}”")).unwrap_or_default();
        let author =
            attribute(comment, "author").filter(|name| !name.is_empty()).unwrap_or("someone");
        self.extras.aside(&format!("Comment by {author}{about}"), &words(comment));
    }
}

/// They say nothing about text, and in many generated files parsing them is most of the work.
fn drop_table_styles(package: &mut Package, part: &str) {
    let Some(text) = package.text(part).filter(|text| text.len() > MAX_KEPT_STYLES_BYTES) else {
        return;
    };
    let styles = text.split_inclusive("</w:style>");
    let is_table = |style: &str| {
        style.trim_start().starts_with("<w:style w:type=\"table\"")
            && style.ends_with("</w:style>")
            && style.matches("<w:style ").count() == 1
    };
    let kept = styles.filter(|style| !is_table(style));
    package.replace(part, kept.collect());
}

fn text_element(text: &str) -> String {
    format!("<t xmlns=\"{NAMESPACE}\">{}</t>", escaped(text))
}

/// Some programs raise text by its position. So does a whole line that is set beside a picture.
fn moved(run: Node, half_points: &str) -> Option<Script> {
    let is_far = half_points.parse::<i32>().ok()?.unsigned_abs() as usize >= MIN_SHIFT;
    script_named(half_points).filter(|_| is_far && words(run).len() <= MAX_MOVED_BYTES)
}

fn is_on(switch: Node) -> bool {
    !matches!(attribute(switch, "val"), Some("0" | "false" | "off"))
}

fn unwrap_rows(control: Node, edits: &mut Edits) {
    let Some(content) = child(control, &["sdtContent"]) else { return };
    if let Some(rows) = inner(content) {
        edits.retag(control, rows, "", "");
    }
    content
        .children()
        .filter(|it| it.tag_name().name() == "sdt")
        .for_each(|it| unwrap_rows(it, edits));
}

fn symbol(node: Node) -> Option<char> {
    fonts::sign(attribute(node, "font")?, u32::from_str_radix(attribute(node, "char")?, 16).ok()?)
}

fn form_answer<'a>(field: Node<'a, '_>) -> Option<&'a str> {
    if let Some(tick) = child(field, &["checkBox"]) {
        let state = child(tick, &["checked"]).or(child(tick, &["default"]));
        return Some(if state.is_some_and(is_on) { "☒" } else { "☐" });
    }
    let choices = child(field, &["ddList"])?;
    let chosen = setting(choices, &["result"]).and_then(|it| it.parse().ok()).unwrap_or(0);
    attribute(named(choices, "listEntry").nth(chosen)?, "val")
}

fn styles(root: Node) -> HashMap<String, Style> {
    let by_id: HashMap<_, _> =
        root.children().filter_map(|style| Some((attribute(style, "styleId")?, style))).collect();
    let inherited = |style, path: &[&str]| {
        let chain = successors(Some(style), |it| by_id.get(setting(*it, &["basedOn"])?).copied());
        chain.take(MAX_STYLE_DEPTH).find_map(|style| setting(style, path))
    };
    let resolved = |style| Style {
        script: inherited(style, &["rPr", "vertAlign"]).and_then(script_named),
        list: inherited(style, &["pPr", "numPr", "numId"]).map(str::to_owned),
        list_level: inherited(style, &["pPr", "numPr", "ilvl"]).and_then(|it| it.parse().ok()),
    };
    by_id.iter().map(|(id, style)| ((*id).to_owned(), resolved(*style))).collect()
}

fn commented(root: Node) -> HashMap<String, String> {
    let (mut open, mut done) = (HashMap::<&str, String>::new(), HashMap::new());
    for node in root.descendants() {
        let id = || attribute(node, "id").unwrap_or_default();
        match node.tag_name().name() {
            "commentRangeStart" => drop(open.insert(id(), String::new())),
            "commentRangeEnd" => done.extend(
                open.remove(id())
                    .map(|text| (id().to_owned(), text.chars().take(MAX_QUOTED_CHARS).collect())),
            ),
            "t" => open.values_mut().for_each(|text| text.push_str(&run_text(node))),
            _ => {}
        }
    }
    done
}
