//! Lines laid out as on the page, so that a table's values stay under their headings.

use bulkhead_markup::Script;

use super::boxes::{Area, Line, Word};

const MAX_COLUMN: usize = 400;

pub fn text(lines: Vec<Line>) -> String {
    let (sideways, mut lines): (Vec<_>, Vec<_>) = lines.into_iter().partition(Line::is_sideways);
    lines.sort_by(|a, b| a.area.middle().total_cmp(&b.area.middle()));
    let left = lines.iter().map(|line| line.area.left).fold(f64::MAX, f64::min);
    let mut widths: Vec<_> = (lines.iter().flat_map(|line| &line.words))
        .map(|word| word.area.width() / word.text.chars().count().max(1) as f64)
        .collect();
    widths.sort_by(f64::total_cmp);
    // A narrow character's width, so that few lines overrun the place of what follows them.
    let step = widths.get(widths.len() / 5).map_or(1.0, |width| width.max(1.0));

    let (mut text, mut above) = (String::new(), None::<Area>);
    for (area, words) in rows(lines) {
        if let Some(above) = above {
            text += if area.top - above.bottom > 0.6 * area.height() { "\n\n" } else { "\n" };
        }
        text += &row(words, |x| (((x - left) / step).round() as usize).min(MAX_COLUMN));
        above = Some(area);
    }
    for line in sideways {
        let words: Vec<_> = line.words.into_iter().map(|word| word.text).collect();
        text += &format!("\n{}", words.join(" "));
    }
    text
}

/// Joins the lines that are level with each other, unless one lies over the other.
fn rows(lines: Vec<Line>) -> Vec<(Area, Vec<Word>)> {
    let mut rows = Vec::<(Area, Vec<Word>)>::new();
    for line in lines {
        let covers = |word: &Word| {
            let shared = |own: &Word| {
                own.area.right.min(word.area.right) - own.area.left.max(word.area.left)
            };
            line.words.iter().any(|own| shared(own) > 0.3 * own.area.height())
        };
        match rows.last_mut() {
            Some((area, words))
                if 2.0 * area.overlap(line.area) > area.height().min(line.area.height())
                    && !words.iter().any(covers) =>
            {
                if line.area.height() > area.height() && words.len() < line.words.len() {
                    *area = line.area;
                }
                words.extend(line.words);
            }
            _ => rows.push((line.area, line.words)),
        }
    }
    rows
}

fn row(mut words: Vec<Word>, column: impl Fn(f64) -> usize) -> String {
    words.sort_by(|a, b| a.area.left.total_cmp(&b.area.left));
    let (mut text, mut length, mut base) = (String::new(), 0, None::<Area>);
    let mut end = None::<f64>;
    for Word { area, text: mut word } in words {
        let gap = end.map_or(f64::MAX, |end| (area.left - end) / area.height());
        let spaces = match gap {
            ..0.1 => 0,
            ..0.9 => 1,
            _ => column(area.left).saturating_sub(length).max(if end.is_some() { 2 } else { 0 }),
        };
        match base.filter(|_| gap < 0.2).and_then(|base| script(base, area)) {
            Some(script) => word = script.write(&word),
            None => {
                // Whatever made poppler part two numbers, they are not one.
                let joins = text.ends_with(char::is_numeric) && word.starts_with(char::is_numeric);
                word.insert_str(0, &" ".repeat(spaces.max(joins.into())));
                base = Some(area);
            }
        }
        length += word.chars().count();
        text += &word;
        end = Some(area.right);
    }
    text
}

fn script(base: Area, word: Area) -> Option<Script> {
    match (base.middle() - word.middle()) / base.height() {
        _ if word.height() > 0.92 * base.height() => None,
        0.12.. => Some(Script::Raised),
        ..-0.15 => Some(Script::Lowered),
        _ => None,
    }
}
