//! A stranger's HTML as Markdown.

use std::collections::HashMap;

use dom_query::{Document, NodeRef};
use url::Url;

use super::WebAddress;
use super::address::MAX_LINKS;
use super::html_tree::{check_shape, parse, too_complex};
use crate::base::error::Result;
use crate::base::text;

const MAX_SUMMARY_CHARS: usize = 2000;
/// A page with less text than this outside its links is an index, or waits for its scripts.
const MIN_PROSE_CHARS: usize = 1000;
const MIN_TEXT_CHARS: usize = 200;
const MAX_STREAMED_PARTS: usize = 200;
/// KaTeX draws each formula a second time, out of pieces.
const UNSHOWN: &str = "base, script:not([type^='math/tex']), style, template, .katex-html";
const MENU_NAMES: &[&str] = &["nav", "menu", "sidebar", "breadcrumb", "dropdown"];
const NO_MENUS: &str = "\n\n[The site's menus were left out.]";
const NO_SCRIPTS: &str = "\n\n[The page's scripts were not run, so what they add is missing.]";

pub struct Readable {
    pub title: String,
    pub text: String,
    /// Those that `text` shows.
    pub links: Vec<WebAddress>,
}

/// All that the page says. Only menus are left out, since a guess at "the article" would lose
/// replies, prices and opening hours.
pub fn readable(html: &str, url: &Url) -> Result<Readable> {
    let page = parse(html)?;
    let base = page.base_uri().and_then(|base| WebAddress::new(url.join(&base).ok()?).ok());
    let title = page.select_single("head > title").text().to_string();
    let has_scripts = page.select_single("script").exists();
    place_streamed_parts(&page)?;
    page.select(UNSHOWN).remove();
    let had_menus = remove_menus(&page.root());
    let links = resolve_links(&page, base.as_ref().map_or(url, WebAddress::url));
    let mut text = bulkhead_markup::markdown(&page.root()).map_err(|_| too_complex())?;
    if had_menus {
        text += NO_MENUS;
    } else if has_scripts && text.len() < MIN_TEXT_CHARS {
        text += NO_SCRIPTS;
    }
    Ok(Readable { title, text, links })
}

/// React sends a marker and a stand-in first, and the content later, for a script to swap in.
fn place_streamed_parts(page: &Document) -> Result<()> {
    let parts = page.select("[id^='S:']");
    let markers = page.select("template[id^='B:'], template[id^='P:']");
    let number = |node: &NodeRef| node.attr_or("id", "").get(2..).map(str::to_owned);
    let parts: HashMap<_, _> = parts.nodes().iter().map(|part| (number(part), part)).collect();
    for marker in markers.nodes().iter().take(MAX_STREAMED_PARTS) {
        let Some(part) = parts.get(&number(marker)) else { continue };
        if marker.ancestors_it(None).any(|outer| outer.id == part.id) {
            continue;
        }
        let has_stand_in = marker.attr_or("id", "").starts_with('B');
        let is_stand_in = |node: &NodeRef| has_stand_in && !node.is_comment() && node.id != part.id;
        while let Some(stand_in) = marker.next_sibling().filter(is_stand_in) {
            stand_in.remove_from_parent();
        }
        part.children().iter().for_each(|child| marker.insert_before(child));
    }
    if parts.is_empty() { Ok(()) } else { check_shape(page) }
}

/// Unless the page is an index, whose links are the point. Returns whether it removed any.
fn remove_menus(root: &NodeRef) -> bool {
    let mut menus = Vec::new();
    let (prose, _) = find_menus(root, &mut menus);
    menus.retain(|_| prose >= MIN_PROSE_CHARS);
    menus.iter().for_each(NodeRef::remove_from_parent);
    !menus.is_empty()
}

/// Returns how many characters lie outside links, and how many inside.
fn find_menus<'a>(node: &NodeRef<'a>, menus: &mut Vec<NodeRef<'a>>) -> (usize, usize) {
    if node.is_text() {
        return (node.normalized_char_count(), 0);
    }
    let counts = node.children_it(false).map(|child| find_menus(&child, menus));
    let (prose, linked) = counts.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    if node.has_name("a") {
        return (0, prose + linked);
    }
    if linked > 3 * prose && prose < MIN_TEXT_CHARS && is_named_as_menu(node) {
        menus.push(*node);
    }
    (prose, linked)
}

fn is_named_as_menu(node: &NodeRef) -> bool {
    let [class, id, role] = ["class", "id", "role"].map(|name| node.attr_or(name, ""));
    let names = format!("{} {class} {id} {role}", node.node_name().unwrap_or_default());
    let names = names.to_ascii_lowercase();
    // The links to a thread's next page stay.
    let is_menu =
        |word: &str| MENU_NAMES.iter().any(|it| word.starts_with(it) || word.ends_with(it));
    names.split([' ', '-', '_']).any(is_menu) && !names.contains("pagin")
}

fn resolve_links(page: &Document, base: &Url) -> Vec<WebAddress> {
    let mut links = Vec::new();
    for anchor in page.select("a[href]").nodes() {
        let href = anchor.attr("href").filter(|it| !it.starts_with('#') && links.len() < MAX_LINKS);
        anchor.remove_attr("href");
        if let Some(link) = href.and_then(|href| WebAddress::new(base.join(&href).ok()?).ok()) {
            anchor.set_attr("href", link.as_str());
            links.push(link);
        }
    }
    links
}

/// The words of a short piece of markup, such as a search result's summary.
pub fn plain(markup: &str) -> String {
    parse(text::head(markup, MAX_SUMMARY_CHARS))
        .map(|page| page.text().to_string())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::Error;
    use crate::features::web::html_tree::MAX_DEPTH;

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
    fn a_thread_keeps_its_replies_and_its_next_page() {
        let question = "<p>The engine runs hot, although the water flows well.".repeat(40);
        let page = read(&format!(
            "<ul class=top-menu><li><a href=/shop>Shop</a></ul><article>{question}</article>
             <div id=comments><div class=comment>Change the impeller.</div></div>
             <nav class=pagination><a href=?p=2>Next</a></nav><footer>Open 9 to 5</footer>"
        ));
        let end = "Change the impeller.\n\n[Next](https://site.test/docs/page?p=2)\n\nOpen 9 to 5";
        let text = page.unwrap().text;
        assert!(text.starts_with("The engine") && text.ends_with(&format!("{end}{NO_MENUS}")));
    }

    #[test]
    fn a_streamed_page_reads_as_it_ends_up() {
        let page = read(
            "<main>Fee: <!--$?--><template id=B:0></template><i>Loading</i><!--/$--> a night</main>
             <div hidden id=S:0><template id=P:1></template> euros</div><div hidden id=S:1>35</div>
             <div id=S:2><template id=B:2></template></div>",
        );
        assert_eq!(page.unwrap().text, "Fee: 35 euros a night");
        let shell = read("<div id=app>Loading</div><script src=app.js></script>").unwrap();
        assert_eq!(shell.text, format!("Loading{NO_SCRIPTS}"));
    }

    #[test]
    fn an_index_keeps_its_links() {
        let page = read(
            "<base href=/v2/><nav><a href='a?b=1&amp;c=2'>A</a> <a href='javascript:go()'>B</a></nav>",
        );
        assert_eq!(page.unwrap().text, "[A](https://site.test/v2/a?b=1&c=2) B");
    }

    #[test]
    fn an_unclosed_tag_cannot_multiply_its_attributes() {
        let reopened = "<p>x".repeat(2000);
        let many: String = (0..500).map(|number| format!(" a{number}")).collect();
        let page = parse(&format!("<p><b{many} id=kept>{reopened}")).unwrap();
        assert_eq!(page.select("b").last().attrs().len(), 1);
        let long = format!("<p><b class={}>{reopened}", "x".repeat(50_000));
        assert!(matches!(read(&long), Err(Error::TooLarge(_))));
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
