//! Walks the elements, and gathers their text into blocks.

use dom_query::NodeRef;

use crate::Script;

const UNSHOWN: &[&str] = &["head", "script", "style", "template", "datalist", "annotation", "rp"];
const BLOCKS: &[&str] = &[
    "address",
    "article",
    "aside",
    "caption",
    "center",
    "details",
    "dialog",
    "div",
    "dl",
    "dt",
    "fieldset",
    "figcaption",
    "figure",
    "footer",
    "form",
    "header",
    "hgroup",
    "legend",
    "li",
    "main",
    "nav",
    "p",
    "section",
    "summary",
    "td",
    "th",
    "tr",
];
/// These put an element in a box of its own, whatever its name.
const OWN_BOX: &[&str] = &["display:block", "display:table-cell", "float:left", "float:right"];
const MAX_CHOICES: usize = 30;

#[derive(Default)]
pub struct Writer {
    /// How many places merged cells have covered so far.
    pub covered: usize,
    pub in_cell: bool,
}

/// The finished blocks, and the line that is being written.
#[derive(Default)]
struct Flow {
    blocks: Vec<String>,
    line: String,
}

impl Flow {
    fn words(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                '\u{ad}' | '\u{200b}' | '\u{feff}' => {}
                c if c.is_whitespace() => self.space(),
                '*' | '`' => self.line.extend(['\\', c]),
                c => self.line.push(c),
            }
        }
    }

    fn space(&mut self) {
        if !self.line.ends_with([' ', '\n']) {
            self.line.push(' ');
        }
    }

    fn extend(&mut self, blocks: impl IntoIterator<Item = String>) {
        let line = std::mem::take(&mut self.line).trim().to_owned();
        self.blocks.extend([line].into_iter().chain(blocks).filter(|block| !block.is_empty()));
    }

    fn finish(mut self) -> Vec<String> {
        self.extend([]);
        self.blocks
    }

    /// Adds `inner` with marks around it. `mark` is given its blocks, or its one line.
    fn marked(&mut self, inner: Self, mark: impl FnOnce(&mut [String])) {
        let is_inline = inner.blocks.is_empty();
        let spaces = [inner.line.starts_with([' ', '\n']), inner.line.ends_with([' ', '\n'])];
        let mut blocks = inner.finish();
        if !blocks.is_empty() {
            mark(&mut blocks);
        }
        if !is_inline {
            return self.extend(blocks);
        }
        for (is_spaced, text) in spaces.into_iter().zip([blocks.concat(), String::new()]) {
            if is_spaced {
                self.space();
            }
            self.line += &text;
        }
    }
}

impl Writer {
    pub fn blocks(&mut self, parent: &NodeRef) -> Vec<String> {
        self.inside(parent).finish()
    }

    /// The node itself, where `blocks` gives its children.
    pub fn whole(&mut self, node: &NodeRef) -> Vec<String> {
        let mut flow = Flow::default();
        self.node(node, &mut flow);
        flow.finish()
    }

    fn inside(&mut self, parent: &NodeRef) -> Flow {
        let mut flow = Flow::default();
        self.children(parent, &mut flow);
        flow
    }

    fn children(&mut self, parent: &NodeRef, flow: &mut Flow) {
        let lays_out = has_style(parent, &["display:flex", "display:grid", "inline-flex"]);
        for child in parent.children_it(false) {
            if lays_out || has_style(&child, OWN_BOX) {
                flow.space();
            }
            self.node(&child, flow);
        }
    }

    fn node(&mut self, node: &NodeRef, flow: &mut Flow) {
        let Some(name) = node.node_name() else {
            if node.is_text() {
                flow.words(&node.text());
            }
            return;
        };
        if splits_digits(node, &flow.line) {
            flow.space();
        }
        let Some(state) = State::of(node, &name) else { return self.element(node, &name, flow) };
        let mut inner = Flow::default();
        self.element(node, &name, &mut inner);
        flow.marked(inner, |blocks| state.mark(blocks));
    }

    fn element(&mut self, node: &NodeRef, name: &str, flow: &mut Flow) {
        match name {
            "script" if node.attr_or("type", "").starts_with("math/tex") => {
                flow.line += &format!("\\({}\\)", node.text().trim());
            }
            _ if UNSHOWN.contains(&name) => {}
            "br" => flow.line.push('\n'),
            "hr" => flow.extend(["---".into()]),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                let text = self.blocks(node).join(" ").replace('\n', " ");
                let marks = "#".repeat(name[1..].parse().unwrap_or(1));
                flow.extend((!text.is_empty()).then(|| format!("{marks} {text}")));
            }
            "pre" => flow.extend([fenced(&literal(node))]),
            "ul" | "ol" | "menu" => flow.extend([self.list(node)]),
            "table" => flow.extend(self.table(node)),
            "blockquote" => flow.extend([indented(&self.blocks(node).join("\n\n"), "> ", "> ")]),
            "dd" => flow.extend([indented(&self.blocks(node).join("\n\n"), ": ", "  ")]),
            _ if BLOCKS.contains(&name) => flow.extend(self.blocks(node)),
            _ => self.inline(node, name, flow),
        }
    }

    fn inline(&mut self, node: &NodeRef, name: &str, flow: &mut Flow) {
        let mut wrap = |wrap: &dyn Fn(&str) -> String| {
            flow.marked(self.inside(node), |blocks| blocks[0] = wrap(&blocks[0]));
        };
        let name = match style(node) {
            style if style.contains("vertical-align:super") => "sup",
            style if style.contains("vertical-align:sub") => "sub",
            _ => name,
        };
        match (name, node.attr("href")) {
            ("a", Some(href)) => wrap(&|text| format!("[{text}]({href})")),
            ("b" | "strong", _) => wrap(&|text| format!("**{text}**")),
            ("i" | "em", _) => wrap(&|text| format!("*{text}*")),
            ("sup", _) => wrap(&|text| Script::Raised.write(text)),
            ("sub", _) => wrap(&|text| Script::Lowered.write(text)),
            ("rt", _) => wrap(&|text| format!("({text})")),
            ("q", _) => wrap(&|text| format!("“{text}”")),
            ("code" | "kbd", _) => wrap(&|text| code_span(text)),
            ("button" | "label" | "text" | "mtd", _) => wrap(&|text| format!("{text} ")),
            ("msqrt", _) => wrap(&|text| format!("√({text})")),
            ("msup" | "msub" | "msubsup" | "mfrac", _) => self.formula(node, name, flow),
            ("math", _) => match tex_of(node) {
                Some(tex) => flow.line += &format!("\\({}\\)", tex.trim()),
                None => self.children(node, flow),
            },
            ("img", _) => match node.attr("alt") {
                Some(alt) if alt.trim().is_empty() => {}
                Some(alt) => flow.words(&format!("(image: {})", alt.trim())),
                None => flow.words("(image)"),
            },
            ("iframe" | "video" | "audio", _) => flow.words(&format!("({name}, not shown)")),
            ("input", _) if ["checkbox", "radio"].contains(&&*node.attr_or("type", "")) => {
                flow.words(if node.has_attr("checked") { "[x] " } else { "[ ] " });
            }
            ("select", _) => flow.words(&choices(node)),
            ("title" | "desc", _) => {}
            _ => self.children(node, flow),
        }
    }

    fn formula(&mut self, node: &NodeRef, name: &str, flow: &mut Flow) {
        let signs = match name {
            "msup" => ["", "^", ""],
            "mfrac" => ["", "/", ""],
            _ => ["", "_", "^"],
        };
        for (sign, part) in signs.into_iter().zip(node.element_children()) {
            flow.line += &format!("{sign}({})", self.whole(&part).join(" "));
        }
    }
}

/// What any element can be made, by its name or its style.
#[derive(Clone, Copy)]
pub enum State {
    /// Kept, since scripts reveal tabs, answers and whole pages.
    Hidden,
    Struck,
}

impl State {
    pub fn of(node: &NodeRef, name: &str) -> Option<Self> {
        let style = style(node);
        let is_struck =
            |text: &str| text.contains("line-through") || text.contains("strikethrough");
        if node.has_attr("hidden")
            || style.contains("display:none")
            || style.contains("visibility:hidden")
        {
            Some(Self::Hidden)
        } else {
            (matches!(name, "del" | "s" | "strike")
                || is_struck(&style)
                || node
                    .attr_or("class", "")
                    .split(' ')
                    .any(|it| is_struck(it) && !it.contains(':')))
            .then_some(Self::Struck)
        }
    }

    pub fn mark(self, blocks: &mut [String]) {
        match (self, blocks) {
            (_, []) => {}
            (Self::Struck, blocks) => blocks.iter_mut().for_each(|it| *it = format!("~~{it}~~")),
            (Self::Hidden, [only]) if !only.contains('\n') => *only = format!("[hidden: {only}]"),
            (Self::Hidden, blocks) => {
                blocks[0].insert_str(0, "[hidden until a script shows it:]\n\n");
                blocks[blocks.len() - 1] += "\n\n[end of the hidden part]";
            }
        }
    }
}

fn style(node: &NodeRef) -> String {
    node.attr_or("style", "").to_ascii_lowercase().replace(' ', "")
}

fn has_style(node: &NodeRef, any: &[&str]) -> bool {
    let style = style(node);
    any.iter().any(|it| style.contains(it))
}

/// Two neighbours in different styles, such as a price's euros and cents, are two numbers.
fn splits_digits(node: &NodeRef, line: &str) -> bool {
    line.ends_with(|c: char| c.is_ascii_digit())
        && node.prev_sibling().is_some_and(|before| {
            before.is_element() && (before.has_attr("class") || node.has_attr("class"))
        })
        && !node.has_name("sup")
        && !node.has_name("sub")
        && node.text().starts_with(|c: char| c.is_ascii_digit())
}

fn tex_of(math: &NodeRef) -> Option<String> {
    let parts = math.first_element_child()?.element_children();
    parts.iter().find(|part| part.has_name("annotation")).map(|tex| tex.text().to_string())
}

fn choices(select: &NodeRef) -> String {
    let options = select.descendants_it().filter(|node| node.has_name("option"));
    let mut names: Vec<_> =
        options.take(MAX_CHOICES + 1).map(|it| it.text().trim().to_owned()).collect();
    if let Some(last) = names.get_mut(MAX_CHOICES) {
        *last = "more".into();
    }
    format!("(choice of: {})", names.join(" / "))
}

/// The text with its own spaces. Highlighters end lines with `<br>`, or put each in a `<div>`.
fn literal(node: &NodeRef) -> String {
    if node.is_text() {
        return node.text().to_string();
    }
    let mut text: String = node.children_it(false).map(|child| literal(&child)).collect();
    if ["br", "div", "p", "tr", "li"].iter().any(|it| node.has_name(it)) && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

fn fenced(code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", code.trim_matches('\n'))
}

fn code_span(escaped: &str) -> String {
    let code = escaped.replace("\\*", "*").replace("\\`", "`");
    if code.contains('`') { format!("`` {code} ``") } else { format!("`{code}`") }
}

pub fn indented(text: &str, first: &str, rest: &str) -> String {
    let lines = text.lines().enumerate().map(|(at, line)| {
        format!("{}{line}", if at == 0 { first } else { rest }).trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
