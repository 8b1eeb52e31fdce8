//! Parses a stranger's HTML at bounded cost. A little markup can describe a very large tree, since
//! a tag that is left open is copied, with its attributes, into every later paragraph.

use std::iter::successors;
use std::time::{Duration, Instant};

use dom_query::{Document, NodeId, NodeRef};
use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, Token, TokenSink, TokenSinkResult, Tokenizer};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};

use crate::base::error::{Error, Result};
use crate::base::text;

const MAX_NODES: usize = 300_000;
pub const MAX_DEPTH: usize = 128;
/// Every node and line times its depth, plus all attributes: what the steps after parsing cost.
const MAX_WEIGHT: usize = 20_000_000;
const MAX_TIME: Duration = Duration::from_secs(15);
/// The limits are checked after each piece.
const PIECE_CHARS: usize = 1024;
/// Those that finding menus and writing Markdown look at.
const KEPT_ATTRIBUTES: &[&str] = &[
    "alt", "checked", "class", "colspan", "hidden", "href", "id", "reversed", "role", "rowspan",
    "start", "style", "type", "value",
];

pub fn parse(mut html: &str) -> Result<Document> {
    let options = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let builder = FewAttributes(TreeBuilder::new(Document::default(), options));
    let tokenizer = Tokenizer::new(builder, Default::default());
    let (input, started) = (BufferQueue::default(), Instant::now());
    while !html.is_empty() {
        let piece = text::head(html, PIECE_CHARS);
        html = &html[piece.len()..];
        input.push_back(piece.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        let page = &tokenizer.sink.0.sink;
        page.errors.take();
        if page.tree.len() > MAX_NODES
            || successors(Some(page.root()), NodeRef::last_child).nth(MAX_DEPTH).is_some()
            || started.elapsed() > MAX_TIME
        {
            return Err(too_complex());
        }
    }
    tokenizer.end();
    let page = tokenizer.sink.0.sink;
    check_shape(&page).map(|()| page)
}

struct FewAttributes(TreeBuilder<NodeId, Document>);

impl TokenSink for FewAttributes {
    type Handle = NodeId;

    fn process_token(&self, mut token: Token, line: u64) -> TokenSinkResult<NodeId> {
        if let Token::TagToken(tag) = &mut token {
            tag.attrs.retain(|attribute| KEPT_ATTRIBUTES.contains(&&*attribute.name.local));
            tag.attrs.shrink_to_fit();
        }
        self.0.process_token(token, line)
    }

    fn end(&self) {
        self.0.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.0.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

pub fn check_shape(page: &Document) -> Result<()> {
    let (mut unvisited, mut weight) = (vec![(page.root(), 0)], 0);
    while let Some((node, depth)) = unvisited.pop() {
        let lines = if node.is_text() { node.text().lines().count() } else { 1 };
        weight += depth * lines + node.attrs().iter().map(|it| it.value.len()).sum::<usize>();
        if depth > MAX_DEPTH || weight > MAX_WEIGHT {
            return Err(too_complex());
        }
        unvisited.extend(node.children_it(false).map(|child| (child, depth + 1)));
    }
    Ok(())
}

pub fn too_complex() -> Error {
    Error::TooLarge(format!(
        "The page is too complex to read: the limits are {MAX_NODES} nodes, nested {MAX_DEPTH} \
         deep, and 200000 merged cells. Try another source."
    ))
}
