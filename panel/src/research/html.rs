//! A stranger's HTML as Markdown, at bounded cost.

use std::iter::successors;
use std::time::{Duration, Instant};

use dom_query::{Document, NodeRef};
use dom_smoothie::Readability;
use html5ever::tendril::TendrilSink;
use url::Url;

use super::WebAddress;
use super::address::MAX_LINKS;
use crate::error::{Error, Result};
use crate::text;

const MAX_NODES: usize = 300_000;
const MAX_DEPTH: usize = 128;
/// Every node and line, times its depth: what extraction and Markdown's indents cost.
const MAX_WEIGHT: usize = 20_000_000;
const MAX_PARSE_TIME: Duration = Duration::from_secs(30);
/// The limits are checked after each piece, since a little markup can make a large tree.
const PIECE_CHARS: usize = 1024;
const UNSHOWN: &str = "base, script, style, template, svg, iframe, select, img:not([alt])";

pub struct Readable {
    pub title: String,
    pub text: String,
    /// Those that `text` shows.
    pub links: Vec<WebAddress>,
}

/// The article if the page is one; otherwise all of it, since a list of links is then the point.
pub fn readable(html: &str, url: &Url) -> Result<Readable> {
    let page = parse(html)?;
    let base = page.base_uri().and_then(|base| WebAddress::new(url.join(&base).ok()?).ok());
    let title = page.select_single("head > title").text().to_string();
    page.select(UNSHOWN).remove();

    let mut reader =
        Readability::with_document(page.clone(), None, None).map_err(Error::internal)?;
    let shown = match reader.is_probably_readable() && reader.parse().is_ok() {
        true => reader.doc.select_single("#readability-page-1"),
        false => page.select_single("body"),
    };
    for image in shown.select("img").nodes() {
        let description = image.attr("alt").unwrap_or_default();
        image.replace_with(&image.tree.new_text(description));
    }
    let mut links = Vec::new();
    for anchor in shown.select("a[href]").nodes() {
        let href = anchor.attr("href").filter(|href| !href.starts_with('#'));
        let base = base.as_ref().map_or(url, WebAddress::url);
        let link = href.filter(|_| links.len() < MAX_LINKS);
        anchor.remove_all_attrs();
        if let Some(link) = link.and_then(|href| WebAddress::new(base.join(&href).ok()?).ok()) {
            anchor.set_attr("href", link.as_str());
            links.push(link);
        }
    }
    let markdown = shown.nodes().first().map(|root| root.md(None).to_string());
    Ok(Readable { title, text: markdown.unwrap_or_default(), links })
}

/// The words of a short piece of markup, such as a search result's summary.
pub fn plain(markup: &str) -> String {
    parse(text::head(markup, PIECE_CHARS)).map(|page| page.text().to_string()).unwrap_or_default()
}

fn parse(mut html: &str) -> Result<Document> {
    let mut options = html5ever::ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let mut parser = html5ever::parse_document(Document::default(), options);
    let started = Instant::now();
    while !html.is_empty() {
        let piece = text::head(html, PIECE_CHARS);
        html = &html[piece.len()..];
        parser.process(piece.into());
        let page = &parser.tokenizer.sink.sink;
        if page.tree.len() > MAX_NODES
            || successors(Some(page.root()), NodeRef::last_child).nth(MAX_DEPTH).is_some()
            || started.elapsed() > MAX_PARSE_TIME
        {
            return Err(too_complex());
        }
    }
    let page = parser.finish();
    check_shape(&page).map(|()| page)
}

fn check_shape(page: &Document) -> Result<()> {
    let (mut unvisited, mut weight) = (vec![(page.root(), 0)], 0);
    while let Some((node, depth)) = unvisited.pop() {
        let lines = if node.is_text() { node.text().lines().count() } else { 1 };
        weight += depth * lines;
        if depth > MAX_DEPTH || weight > MAX_WEIGHT {
            return Err(too_complex());
        }
        unvisited.extend(node.children_it(false).map(|child| (child, depth + 1)));
    }
    Ok(())
}

fn too_complex() -> Error {
    Error::TooLarge(format!(
        "The page is too complex to read: the limits are {MAX_NODES} nodes, nested {MAX_DEPTH} \
         deep. Try another source."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(html: &str) -> Result<Readable> {
        readable(html, &"https://site.test/docs/page".parse().unwrap())
    }

    #[test]
    fn an_article_loses_its_surroundings_and_keeps_its_structure() {
        let prose = "<p>Tides rise and fall twice a day, pulled by the moon, and that is why \
            harbours, beaches and estuaries look so different at noon than they do at dusk, as \
            anyone who has stayed by the sea will know.</p>"
            .repeat(12);
        let page = read(&format!(
            "<title>Tides</title><nav><a href=/shop>Shop</a></nav><script>track()</script>
             <article><h2>Causes</h2>{prose}<p><a href='../Moon_(rock)#mass'>The moon</a>
             <img src=x alt='A chart'><table><tr><th>Port<th>Range<tr><td>Dover<td>6 m</table>"
        ))
        .unwrap();
        assert_eq!(page.title, "Tides");
        for kept in ["## Causes", "https://site.test/Moon_(rock)", "A chart", "| Dover | 6 m |"] {
            assert!(page.text.contains(kept), "{kept} is not in {}", page.text);
        }
        assert!(!page.text.contains("Shop") && !page.text.contains("track"));
        assert_eq!(page.links, [WebAddress::parse("https://site.test/Moon_(rock)").unwrap()]);
    }

    #[test]
    fn an_index_keeps_its_links() {
        let page = read(
            "<base href=/v2/><nav><a href='a?b=1&amp;c=2'>A</a> <a href='javascript:go()'>B</a></nav>",
        );
        assert_eq!(page.unwrap().text, "[A](https://site.test/v2/a?b=1&c=2) B");
    }

    #[test]
    fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
        for tag in ["<div>", "<blockquote>", "<b>", "<ul><li>", "<table><tr><td>"] {
            let levels = tag.matches('<').count() + usize::from(tag.contains("table"));
            let nested =
                |depth: usize| tag.repeat(depth / levels) + &"Some words, here. ".repeat(99);
            assert!(read(&nested(MAX_DEPTH - 8)).unwrap().text.contains("words"), "{tag}");
            for depth in [MAX_DEPTH + 8, 1_000_000] {
                assert!(matches!(read(&nested(depth)), Err(Error::TooLarge(_))), "{tag}");
            }
        }
    }
}
