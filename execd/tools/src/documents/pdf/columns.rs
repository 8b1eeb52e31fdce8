//! Prose in columns reads down each column. All else, such as a table, reads across the page.

use super::boxes::Line;
use super::rows;

/// In heights of a line, which suits every script. A newspaper's narrow column has about ten.
const MIN_PROSE_WIDTH: f64 = 9.0;
/// How many lines must stand side by side to make columns.
const MIN_PAIRS: usize = 3;
/// In points: how far apart the lines of one column may start.
const SLACK: f64 = 2.0;
/// Each line is compared with every other. A newspaper's page has about 1,000.
const MAX_LINES: usize = 3000;

pub fn text(lines: Vec<Line>) -> String {
    let Some(gutter) = gutter(&lines) else { return rows::text(lines) };
    let (mut parts, mut across) = (Vec::new(), Vec::new());
    for (is_across, band) in bands(lines, gutter) {
        let is_left = |line: &Line| line.area.left < gutter;
        let has_prose = |left| band.iter().any(|line| is_left(line) == left && is_prose(line));
        if is_across || !has_prose(true) || !has_prose(false) {
            across.extend(band);
            continue;
        }
        let (left, right): (Vec<_>, Vec<_>) = band.into_iter().partition(is_left);
        parts.extend([rows::text(std::mem::take(&mut across)), text(left), text(right)]);
    }
    parts.push(rows::text(across));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn is_prose(line: &Line) -> bool {
    let letters = line.chars().filter(|c| c.is_alphabetic()).count();
    line.area.width() > MIN_PROSE_WIDTH * line.area.height() && 2 * letters > line.chars().count()
}

fn starts_anew(line: &Line) -> bool {
    line.chars().next().is_some_and(|c| c.is_uppercase() || c.is_numeric())
}

/// The left edge of a column of prose that has prose beside it.
fn gutter(lines: &[Line]) -> Option<f64> {
    if lines.len() > MAX_LINES {
        return None;
    }
    let (prose, short): (Vec<_>, Vec<_>) = lines.iter().partition(|line| is_prose(line));
    let beside = |left: &Line, right: &Line, gap: f64| {
        left.area.right + gap * left.area.height() < right.area.left
            && left.area.overlap(right.area) > 0.0
    };
    let mut pairs = Vec::new();
    for right in &prose {
        if let Some(left) = prose.iter().find(|left| beside(left, right, 0.0)) {
            // A table's row has a label or a figure beside its texts, or starts a sentence in each.
            let has_label = short.iter().any(|label| {
                let is_word = label.chars().filter(|c| c.is_alphabetic()).count() > 2;
                beside(label, left, if is_word { 0.0 } else { 1.5 })
                    || (!is_word && beside(right, label, 0.0))
            });
            pairs.push((right.area.left, has_label, starts_anew(right), starts_anew(left)));
        }
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let edge = pairs.chunk_by(|a, b| b.0 - a.0 < SLACK).find(|edge| {
        let labelled = edge.iter().filter(|pair| pair.1).count();
        let running = edge.iter().filter(|pair| !pair.2).count();
        // Where cells wrap, the sentences of a row still start level with each other.
        let level = edge.iter().filter(|pair| pair.2 && pair.3).count();
        let starts = edge.iter().filter(|pair| pair.2 || pair.3).count();
        let has_rows = level >= MIN_PAIRS && 3 * level >= 2 * starts;
        !has_rows
            && edge.len() >= MIN_PAIRS
            && 6 * labelled < edge.len()
            && 3 * running >= edge.len()
    })?;
    // A heading's number or a bullet may hang out into the gutter.
    let start = edge[0].0;
    let ends = prose.iter().map(|line| line.area.right).filter(|end| *end < start);
    Some(ends.fold(f64::MIN, f64::max).midpoint(start))
}

/// The page from the top, in parts that run across the gutter and parts that leave it clear.
fn bands(lines: Vec<Line>, gutter: f64) -> Vec<(bool, Vec<Line>)> {
    let mut bands = Vec::<(bool, Vec<Line>)>::new();
    for strip in strips(lines) {
        let crossing = strip.iter().filter(|it| it.area.left < gutter && gutter < it.area.right);
        let on_the_left = strip.iter().filter(|line| line.area.left < gutter).count();
        let is_table_row = !strip.iter().any(is_prose)
            && strip.len() > 2
            && (1..strip.len()).contains(&on_the_left);
        // Where the columns' lines are not level, one strip holds many of them.
        let is_across = 8 * crossing.count() > strip.len() || is_table_row;
        match bands.last_mut() {
            Some((kind, band)) if *kind == is_across => band.extend(strip),
            _ => bands.push((is_across, strip)),
        }
    }
    bands
}

/// The page, cut wherever the middles of its lines leave a gap from side to side.
fn strips(mut lines: Vec<Line>) -> Vec<Vec<Line>> {
    lines.sort_by(|a, b| a.area.middle().total_cmp(&b.area.middle()));
    let (mut strips, mut bottom) = (Vec::<Vec<Line>>::new(), f64::MIN);
    for line in lines {
        let area = line.area;
        match strips.last_mut() {
            Some(strip) if area.middle() < bottom => strip.push(line),
            _ => strips.push(vec![line]),
        }
        bottom = area.bottom;
    }
    strips
}
