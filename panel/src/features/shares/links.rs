//! The workspace files that a reply's Markdown names. `workspacePath` in the web app reads a link alike.

use std::sync::LazyLock;

use bulkhead_proto::WorkspacePath;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Regex;

use crate::base::pattern::pattern;

/// A `#` or `?` is part of the name, unless it follows the extension.
static SUFFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)(\.[0-9A-Za-z_]+)[?#].*"));
static ELSEWHERE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([A-Za-z][A-Za-z0-9+.-]*:|//|[#?]|/project/)"));

/// Of its links and images, in order. What only looks like one, as in code, does not count.
pub fn paths_in(markdown: &str) -> impl Iterator<Item = WorkspacePath> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            path_of(&dest_url)
        }
        _ => None,
    })
}

fn path_of(link: &str) -> Option<WorkspacePath> {
    let local = link.strip_prefix("sandbox:").or(link.strip_prefix("file://")).unwrap_or(link);
    let local = SUFFIX.replace(local, "$1");
    if ELSEWHERE.is_match(&local) {
        return None;
    }
    let inside = local.strip_prefix("/workspace/").unwrap_or(&local);
    let decoded = percent_decode_str(inside).decode_utf8().unwrap_or(inside.into());
    let mut names = Vec::new();
    for name in decoded.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            name => names.push(name),
        }
    }
    WorkspacePath::parse(&names.join("/")).ok().filter(|path| !path.is_top())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_name_files_as_models_write_them() {
        let reply = "[a](./out/../a.csv#L2) ![b](<sandbox:/workspace/图 1.png>) [c][ref] \
                     [d](a%23b%20c.txt) [e](100%.md)\n\n| x |\n|---|\n| [f](/f.txt) |\n\n\
                     `[no](code.txt)` [no](https://example.com/x.txt) [no](#top) [no](../up.txt) \
                     [no](/project/fees.pdf#page=2) [no](.)[^1]\n\n[ref]: c.md\n\
                     [unused]: unused.md\n\n[^1]: [g](g.txt)";
        let paths: Vec<_> = paths_in(reply).map(|path| path.to_string()).collect();
        assert_eq!(paths, ["a.csv", "图 1.png", "c.md", "a#b c.txt", "100%.md", "f.txt", "g.txt"]);
    }
}
