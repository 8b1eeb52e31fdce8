//! HTML as Markdown for a model. What a reader sees apart stays apart, and no value is made up.
//!
//! The panel reads web pages with this, and the sandboxed reader every other document.
#![forbid(unsafe_code)]

mod encoding;
mod flow;
mod list;
mod script;
mod table;

use dom_query::NodeRef;
pub use encoding::declared_encoding;
pub use script::Script;

/// Merged cells cover more than 200,000 places of the tables' grids.
#[derive(Debug)]
pub struct TooComplex;

/// Recurses as deep as the tree is, so a caller that must not crash limits that depth.
pub fn markdown(root: &NodeRef) -> Result<String, TooComplex> {
    let mut writer = flow::Writer::default();
    let text = writer.blocks(root).join("\n\n");
    if writer.covered > table::MAX_COVERED { Err(TooComplex) } else { Ok(text) }
}

#[cfg(test)]
mod tests {
    use dom_query::Document;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[track_caller]
    fn assert_reads(cases: &[(&str, &str)]) {
        for (html, expected) in cases {
            assert_eq!(markdown(&Document::from(*html).root()).unwrap(), *expected, "{html}");
        }
    }

    #[test]
    fn what_is_shown_apart_stays_apart() {
        assert_reads(&[
            ("10<sup>6</sup> l of H<sub>2</sub>O, 2<sup>n+1</sup>", "10⁶ l of H₂O, 2^(n+1)"),
            ("the 1<sup>st</sup> claim<sup>[2]</sup>", "the 1st claim[2]"),
            ("Fee <del>40</del> 35", "Fee ~~40~~ 35"),
            ("<span style='TEXT-DECORATION: line-through'>40</span>35", "~~40~~35"),
            ("<span class=whole>19</span><span class=cents>99</span>", "19 99"),
            ("<span lang=en>20</span><span lang=en>24</span>", "2024"),
            ("12<span hidden>65</span>", "12[hidden: 65]"),
            ("<dl><dt>Berth 4<dd>12 m</dl>", "Berth 4\n\n: 12 m"),
            ("<pre>a = 1<br>  b = ```2```</pre>", "````\na = 1\n  b = ```2```\n````"),
            ("<math><msup><mn>10</mn><mn>6</mn></msup></math>", "(10)^(6)"),
            (
                "<b>2*3 </b>and<a href=x><div>12</div><div>65</div></a>",
                "**2\\*3** and\n\n[12](x)\n\n65",
            ),
            ("<select><option>8<option>12</select>", "(choice of: 8 / 12)"),
        ]);
    }

    #[test]
    fn a_list_keeps_its_own_numbers() {
        assert_reads(&[
            ("<ol start=4><li>a<li value=9>b<li>c</ol>", "4. a\n9. b\n10. c"),
            ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
            ("<ol type=I start=4><li>a<ol type=a start=27><li>b</ol></ol>", "IV. a\n    aa. b"),
            ("<ul><li>12</li><ul><li>65</ul></ul>", "- 12\n  - 65"),
        ]);
    }

    #[test]
    fn every_value_stays_in_its_column_and_no_number_is_repeated() {
        assert_reads(&[
            (
                "<table><tr><th>A<th>B<th>C<tr><td rowspan=2>Yacht<td>8<td rowspan=0>40<tr><td>12",
                "| A | B | C |\n| - | - | - |\n| Yacht | 8 | 40 |\n| Yacht | 12 | (merged with above) |",
            ),
            (
                "<table><caption>Fees</caption><tr><td colspan=2>2024<tr><td>a|b<td><p>12<p>65",
                "Fees\n\n| 2024 | (merged with left) |\n| - | - |\n| a\\|b | 12<br>65 |",
            ),
            (
                "<table><tr><th>A<th><table><tr><td>12<td>65<tr><td>8<td>40</table></table>",
                "| A | 12 / 65<br>8 / 40 |\n| - | - |",
            ),
            (
                "<table><tr><th>A<th>B<tbody hidden><tr><td>12<td>65",
                "| A | B |\n| - | - |\n| [hidden: 12] | [hidden: 65] |",
            ),
            ("<table role=presentation><tr><td>12<td>65</table>", "12\n\n65"),
        ]);
    }

    #[test]
    fn a_little_markup_cannot_describe_a_huge_grid() {
        let html =
            format!("<table><tr>{}{}", "<td colspan=999 rowspan=0>a".repeat(9), "<tr>".repeat(999));
        assert!(markdown(&Document::from(html).root()).is_err());
    }

    #[test]
    fn a_long_style_is_not_read_again_for_each_child() {
        let (style, count) = ("a".repeat(1 << 20), 50_000);
        let (spans, cells) = ("<span>1</span>".repeat(count), "<th>1".repeat(count));
        let html =
            format!("<p style='display:flex;{style}'>{spans}</p><table><tr style={style}>{cells}");
        let text = markdown(&Document::from(html).root()).unwrap();
        assert_eq!(text.split(['\n', ' ']).filter(|word| *word == "1").count(), 2 * count);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_number_comes_out_once_however_its_blocks_are_nested(
            tags in prop::collection::vec(
                "<table><tr><td>|<tr><td>|<td (col|row)span=[0-3]>|<ul><li>|<p>|<dd>|<br>|</table><p>",
                0..24,
            ),
        ) {
            let html: String = tags.iter().zip(100..).map(|(tag, n)| format!("{tag}<b>{n}</b><br>")).collect();
            let text = markdown(&Document::from(html).root()).unwrap();
            let mut numbers: Vec<usize> =
                text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect();
            numbers.sort_unstable();
            prop_assert!(numbers.into_iter().eq(100..100 + tags.len()), "{text}");
        }
    }
}
