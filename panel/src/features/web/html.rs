//! A stranger's HTML as Markdown.

use dom_smoothie::Readability;
use url::Url;

use super::WebAddress;
use super::address::MAX_LINKS;
use super::html_tree::parse;
use crate::base::error::{Error, Result};
use crate::base::text;

const MAX_SUMMARY_CHARS: usize = 2000;
/// Stands in for `&` in links, which would come out as `&amp;` and be copied so by a model.
/// Unicode sets this code point aside for such use.
const AMPERSAND: &str = "\u{fdd0}";
const UNSHOWN: &str = "base, script, style, template, svg, iframe, select";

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
    for image in page.select("img").nodes() {
        let description = image.attr("alt").unwrap_or_default();
        image.replace_with(&image.tree.new_text(description));
    }

    let mut reader =
        Readability::with_document(page.clone(), None, None).map_err(Error::internal)?;
    let shown = match reader.is_probably_readable() && reader.parse().is_ok() {
        true => reader.doc.select_single("#readability-page-1"),
        false => page.select_single("body"),
    };
    let mut links = Vec::new();
    for anchor in shown.select("a[href]").nodes() {
        let href = anchor.attr("href").filter(|href| !href.starts_with('#'));
        let base = base.as_ref().map_or(url, WebAddress::url);
        let link = href.filter(|_| links.len() < MAX_LINKS);
        anchor.remove_all_attrs();
        if let Some(link) = link.and_then(|href| WebAddress::new(base.join(&href).ok()?).ok()) {
            anchor.set_attr("href", &link.as_str().replace('&', AMPERSAND));
            links.push(link);
        }
    }
    let markdown = shown.nodes().first().map(|root| root.md(None).replace(AMPERSAND, "&"));
    Ok(Readable { title, text: markdown.unwrap_or_default(), links })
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
